# Completion for cordon in fish.
function __cordon_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -g __cordon_found ($program __complete $words[2..] "$word" 2>/dev/null)
    set -q __cordon_found[1]
end
complete -c cordon -e
complete -c cordon -f -n __cordon_complete -a '$__cordon_found'
