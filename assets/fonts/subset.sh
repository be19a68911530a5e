#!/bin/sh
# Cuts DejaVu Sans down to what figures need. Takes the font's path; needs fonttools.
set -eu
source=${1:-/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf}
latin=20-7E,A0-17F
greek=386-3CE
punctuation=2010-2027,2030-2033
scripts=2070-208E
symbols=2103,2126,212B,2190-2193,2202,2206,2207,2211,2212,2219,221A,221E,2248,2260,2264,2265,2299,2609
python3 -m fontTools.subset "$source" --unicodes="$latin,$greek,$punctuation,$scripts,$symbols" \
    --no-hinting --notdef-outline --legacy-kern --layout-features= --name-IDs=0,1,2,4,5 \
    --drop-tables+=GSUB,GPOS,GDEF,MATH,FFTM --output-file="$(dirname "$0")/DejaVuSans-subset.ttf"
