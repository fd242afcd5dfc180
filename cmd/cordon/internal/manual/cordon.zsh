#compdef cordon
_cordon() {
	local -a found
	found=(${(f)"$("${words[1]/#\~\//$HOME/}" __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	found=("${(@)found/$'\t'/:}")
	_describe cordon found || _files
}
# From fpath this file is the function's body; sourced, it has to register itself.
if [[ $funcstack[1] == _cordon ]]; then
	_cordon "$@"
else
	compdef _cordon cordon
fi
