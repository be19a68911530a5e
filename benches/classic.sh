#!/bin/sh
# Times `smooth-tui smoother` beside the C loop in classic.c, as whole processes, after checking
# that they write the same files. Needs a C compiler and hyperfine.
#
#     benches/classic.sh target/release/smooth-tui [N [ITERS]]
set -eu
binary=$(realpath "${1:?usage: classic.sh BINARY [N [ITERS]]}")
arguments="${2:-1000} ${3:-10}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Without contraction the files are the same on machines that have a fused multiply-add.
"${CC:-cc}" -O3 -ffp-contract=off -o "$work/classic" "$(dirname "$0")/classic.c" -lm
cd "$work"
ln -s "$binary" smooth-tui
exact="./smooth-tui smoother $arguments --device cpu --strategy naive"
default="./smooth-tui smoother $arguments"

sh -c "./classic $arguments"
mv function.txt start.txt
mv smooth-function.txt result.txt
sh -c "$exact"
cmp start.txt function.txt
cmp result.txt smooth-function.txt
sh -c "$default"
./smooth-tui diff result.txt smooth-function.txt --size "${2:-1000}" --tolerance 2e-4

hyperfine --shell=none --warmup 2 "./classic $arguments" "$exact" "$default"
