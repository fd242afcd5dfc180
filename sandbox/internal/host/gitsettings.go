package host

import (
	"slices"
	"strings"

	"github.com/cordon/cordon/policy/credential"
)

// minToken is the length from which a random word counts as a credential, whatever stands before it.
const minToken = 20

// carriedSettings are those that decide what is committed, and by whom. Whatever is not
// listed stays outside: credentials lie under http, url, credential, lfs, alias and others.
var carriedSettings = strings.Fields(`
	user.name user.email user.useconfigonly author.* committer.* commit.* i18n.* trailer.* tag.gpgsign tag.forcesignannotated
	core.autocrlf core.eol core.safecrlf core.checkroundtripencoding core.filemode core.symlinks core.ignorecase
	core.precomposeunicode core.protecthfs core.protectntfs core.sharedrepository core.whitespace core.commentchar
	core.commentstring core.hookspath core.attributesfile core.excludesfile
	filter.* lfs.storage lfs.extension.* hook.* hooks.* gerrit.createchangeid
	add.* am.* apply.* merge.* notes.* pull.* rebase.* rerere.* init.defaultbranch`)

func (s gitSetting) carried() bool {
	// An odd key can come only from a variable, and must not end a line.
	_, odd := cutGitName(s.section+s.key, "-")
	return odd == "" && slices.ContainsFunc(carriedSettings, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return s.name() == pattern || open && strings.HasPrefix(s.name(), prefix)
	})
}

// isCommand reports whether git gives the value to a shell.
func (s gitSetting) isCommand() bool {
	return slices.Contains([]string{"clean", "smudge", "process", "driver", "command", "cmd"}, s.key)
}

// isSecret reports whether a setting seems to hold a credential.
func (s gitSetting) isSecret() bool {
	switch {
	case s.name() == "user.signingkey", s.section == "trailer" && s.key == "key":
		return false
	case credentialName(s.key) && !slices.Contains([]string{"", "true", "false"}, s.value), credentialURL(s.subsection),
		s.key == "extraheader", s.section == "hooks" && strings.Contains(s.value, "://"): // A webhook's address is its key.
		return true
	}
	words := strings.Fields(strings.NewReplacer(`"`, "", `'`, "").Replace(s.value))
	for i, word := range words {
		name, value, assigned := strings.Cut(word, "=")
		if !assigned && strings.HasPrefix(word, "-") && i+1 < len(words) {
			value = words[i+1]
		}
		_, odd := cutGitName(name, "-_")
		named := odd == "" && (credentialName(name) || strings.EqualFold(name, "-k") && slices.Contains(words, "openssl"))
		// A path or a variable only says where one is.
		if named && value != "" && !strings.ContainsAny(value[:1], "/~$-%") ||
			credentialURL(word) || strings.HasSuffix(strings.ToLower(word), "authorization:") ||
			len(word) >= minToken && !strings.ContainsAny(word, "/.") && credential.Random(word) {
			return true
		}
	}
	return false
}

func credentialName(name string) bool {
	// Git's keys have lost the capitals that tell their words apart.
	return credential.IsKey(name) || matchesAny(strings.ToLower(name), []string{"*token", "*pass", "*password", "*secret", "*key"})
}

// credentialURL spares ssh://git@host, where the name is no secret.
func credentialURL(word string) bool { return hasSecretURL(word) && !strings.Contains(word, "ssh://") }
