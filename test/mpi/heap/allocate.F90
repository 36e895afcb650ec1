! Copyright (c) 2027 The cartneigh authors
! SPDX-License-Identifier: BSD-3-Clause

program check_allocate
  use, intrinsic :: iso_c_binding
  implicit none
  interface
    logical(c_bool) function is_shared(address) bind(c)
      import
      type(c_ptr), value :: address
    end function
  end interface
  real(c_double), allocatable, target :: field(:), list(:)

  allocate (field(100000), list(10), source=1.0_c_double)
  if (.not. is_shared(c_loc(field))) error stop "allocate(field) is not shared"
  if (is_shared(c_loc(list))) error stop "allocate(list) is shared"
  list = [list, field]
  if (.not. is_shared(c_loc(list))) error stop "the reallocated list is not shared"
  if (nint(sum(list)) /= 100010) error stop "the reallocated list has wrong values"
end program
