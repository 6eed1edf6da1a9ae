#!/usr/bin/env bash
# Runs the packed files for each cpu that is named, on this machine's first NVIDIA GPU.
# Prints a line for each file and compiler, and fails if any of lanec's code is wrong.
set -u
shopt -s nullglob
cd "$(dirname "$0")" || exit 2
(($#)) || { echo "usage: run.sh CPU...    (packed: $(echo sm_*))" >&2; exit 2; }

failed=0
for cpu in "$@"; do
    [[ -d $cpu ]] || { echo "nothing is packed for $cpu" >&2; exit 2; }
    for code in "$cpu"/*/*.ptx; do
        sample=${code%/*}
        if [[ -f $sample/case.json ]]; then
            command=(run "$sample/case.json" "$code")
        else
            command=(check "$sample/input.ll" "-mcpu=$cpu" --code "$code")
        fi
        timeout 600 ./lanec-sim "${command[@]}" --gpu >"${code%.ptx}.log" 2>&1
        status=$?
        printf '%s\t%s\t%s\n' "${code%.ptx}" "$status" "$(grep -v '^ \|^skipped' "${code%.ptx}.log" | tail -n 2 | paste -sd ' ')"
        # Status 3 from `check` means only that it had no function to run.
        if [[ $code == */lanec.ptx && $status != 0 ]] && ! grep -q '^0 checked' "${code%.ptx}.log"; then failed=1; fi
    done
done
exit "$failed"
