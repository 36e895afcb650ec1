#!/usr/bin/env perl
#
# Copyright (c) 2027 The cartneigh authors
# SPDX-License-Identifier: BSD-3-Clause
#
# Generates the plugin build's configure script.

use strict;
use warnings;

use File::Basename qw(dirname);

die "Usage: $0 (it takes no arguments)\n" if @ARGV;
chdir dirname($0) or die "autogen.pl: cannot enter the source folder: $!\n";

mkdir 'config/aux';
system(qw(autoreconf --install --force)) == 0
    or die "autogen.pl: autoreconf failed. It needs autoconf, automake and libtool.\n";
