# shellcheck shell=bash
# Counting checks, for a last line of the form "N passed, N failed".

passed_count=0
failed_count=0
skipped_count=0

# run_check TITLE COMMAND...: a failure is counted, and does not end the script.
run_check() {
    local title=$1
    shift
    echo "--- $title"
    if ("$@"); then
        passed_count=$((passed_count + 1))
    else
        failed_count=$((failed_count + 1))
        echo "FAILED: $title"
    fi
}

# The handler for EXIT, so that a script that ends early counts a failure too.
print_summary() {
    local status=$?
    ((status == 0 || failed_count > 0)) || failed_count=1
    ((skipped_count == 0)) || echo "$skipped_count skipped"
    echo "$passed_count passed, $failed_count failed"
    exit $((failed_count > 0))
}
