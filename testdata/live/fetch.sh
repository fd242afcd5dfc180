#!/bin/sh
# Usage: fetch.sh DIR
# Fills DIR with what `make live` needs, skipping what is there already:
#   server/bin/llama-server   llama.cpp, from conda-forge
#   model.gguf                SmolLM2-135M-Instruct, from Hugging Face
set -eu

cache=$1
repo=HuggingFaceTB/SmolLM2-135M-Instruct
hub=${HF_ENDPOINT:-https://huggingface.co}

need() {
	command -v "$1" >/dev/null || {
		echo "make live needs $1 on PATH: see docs/development.md" >&2
		exit 1
	}
}

# conda NAME PROGRAM SPEC
conda() {
	[ -x "$cache/$1/bin/$2" ] && return
	need micromamba
	echo "installing $2 in $cache/$1"
	micromamba create -y -q -p "$cache/$1" --override-channels -c conda-forge "$3"
}

# The publisher's weights are safetensors and llama.cpp reads GGUF. Ollama
# converts them, which spares the gigabytes of Python that llama.cpp's script needs.
convert() {
	need curl
	conda converter ollama 'ollama=0.24.0=cpu*'
	work=$(mktemp -d "$cache/convert.XXXXXX")
	daemon=
	trap '[ -z "$daemon" ] || kill "$daemon"; rm -rf "$work"' EXIT
	trap 'exit 1' INT TERM
	echo "downloading $repo"
	for file in config.json tokenizer.json tokenizer_config.json special_tokens_map.json model.safetensors; do
		curl -fsSL --retry 3 --create-dirs -o "$work/weights/$file" "$hub/$repo/resolve/main/$file"
	done

	ollama=$cache/converter/bin/ollama
	HOME=$work OLLAMA_MODELS=$work/store OLLAMA_HOST=127.0.0.1:0 OLLAMA_NO_CLOUD=1 "$ollama" serve >"$work/log" 2>&1 &
	daemon=$!
	until host=$(grep -o 'Listening on [0-9.:]*' "$work/log"); do
		kill -0 "$daemon" 2>/dev/null || { daemon=; cat "$work/log" >&2; exit 1; }
		sleep 1
	done
	echo "FROM $work/weights" >"$work/Modelfile"
	export OLLAMA_HOST="${host##* }"
	HOME=$work "$ollama" create live -f "$work/Modelfile" 2>"$work/create" || { cat "$work/create" >&2; exit 1; }
	converted=$(HOME=$work "$ollama" show --modelfile live | sed -n 's/^FROM //p')
	# This build of llama.cpp is several times slower on 16-bit weights.
	"$cache/server/bin/llama-quantize" "$converted" "$work/model.gguf" Q8_0 >"$work/quantize" 2>&1 || { cat "$work/quantize" >&2; exit 1; }
	mv "$work/model.gguf" "$cache/model.gguf"
}

mkdir -p "$cache"
conda server llama-server 'llama.cpp=9222=cpu*'
[ -f "$cache/model.gguf" ] || convert
