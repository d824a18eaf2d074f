#!/usr/bin/env bash
# Checks that NVIDIA's assemblers make legal code of the copies in `kernels/held_lines.cuh`.
# It needs no GPU. Give it versions of `ptxas` from 12.1.66 on, or none for one with the fault.
#
# The user's driver assembles the library's PTX. Before CUDA 13.4, it can lose the hint of a
# `cp.async`, and the kernel then stops at an illegal instruction:
# https://github.com/IST-DASLab/marlin/issues/44
# In that report's kernel, this hits just the copies whose shared address adds a uniform register,
# as in `LDGSTS [R3+UR4]`. So none of ours may have that form.
set -euo pipefail

crate=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Prints the path of a program from one of NVIDIA's Python packages.
program() {
  local name=$1 package=$2 version=$3 folder
  folder=$("$crate/../.ci/cached-package" "$package" "$version") || exit
  find "$folder" -type f -name "$name"
}

# The same replacements as in `src/ptx.rs`.
sed 's|target sm_75|target sm_80|; s|// from sm_80: ||; s|/\* before sm_80: \*/|//|' \
  "$crate/kernels/in_place.ptx" >"$scratch/80.ptx"
sed 's|target sm_80|target sm_90|; s|// from sm_90: ||' "$scratch/80.ptx" >"$scratch/90.ptx"
kernels=$(awk -F '[ (]' '/\.entry/ { name = $3 } /cp\.async.*cache_hint/ { print name }' \
  "$scratch/80.ptx" | uniq | paste -sd ,)

nvdisasm=$(program nvdisasm nvidia-cuda-nvdisasm 13.5.76)
for version in "${@:-13.1.80}"; do
  package=nvidia-cuda-nvcc
  [[ $version == 12.* ]] && package+=-cu12
  ptxas=$(program ptxas "$package" "$version")
  cards=$("$ptxas" --help | grep -oP "'sm_\K\d+(?=')" | sort -nu | awk '$1 >= 80')
  for card in $cards; do
    ptx=$scratch/$((card < 90 ? 80 : 90)).ptx
    "$ptxas" --gpu-name "sm_$card" --entry "$kernels" "$ptx" --output-file "$scratch/cubin"
    copies=$("$nvdisasm" --no-dataflow "$scratch/cubin" | grep LDGSTS)
    if grep -E '\[(R[0-9]+\+)?UR[0-9]+[^]]*\], ' <<<"$copies"; then
      echo "error: ptxas $version may break these copies for sm_$card." \
        "Change how the kernel works out their shared addresses, or take the hint off." >&2
      exit 1
    fi
  done
  echo "ptxas $version: no copy has the form that breaks, for sm" $cards
done
