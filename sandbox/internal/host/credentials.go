package host

import (
	"path/filepath"
	"strings"
)

// credentialNames are closed at the top of a folder that is opened whole.
var credentialNames = []string{
	".env", ".env[._-]*", ".envrc", ".git", ".git-credentials", ".netrc", ".npmrc", ".yarnrc*", ".pypirc", ".condarc",
	".ssh", ".aws", "pip.conf", "auth.json", "auth.toml", "*credentials*", "*secret*", "*token*", "*.key",
	"id_rsa", "id_ecdsa", "id_ed25519",
}

// openWhole opens a file, or a folder without the credentials in it.
func (f *finder) openWhole(path string) string {
	real := f.open(path)
	if real == "" || isSystemFolder(real) || WithinAny(real, []string{"/etc/ssl/certs", "/nix/store"}) {
		return real
	}
	for _, entry := range entries(real) {
		p := filepath.Join(real, entry.Name())
		if looksSecret(entry.Name()) && !isProgram(p) {
			f.shut(p)
		}
	}
	f.shut(filepath.Join(real, "etc/npmrc"))
	return real
}

// looksSecret spares libraries such as libsecret.so.
func looksSecret(name string) bool {
	return matchesAny(strings.ToLower(name), credentialNames) && !matchesAny(name, []string{"lib*.so", "lib*.so.*", "lib*.a"})
}

// hasSecretURL reports whether text holds a URL with a user name, a password or a query.
func hasSecretURL(text string) bool {
	for word := range strings.FieldsSeq(text) {
		if _, rest, ok := strings.Cut(word, "://"); ok && strings.ContainsAny(rest, "@?") {
			return true
		}
	}
	return false
}

// holdsCredential reports whether a settings file seems to hold a credential.
func holdsCredential(text string) bool {
	for line := range strings.Lines(strings.ToLower(text)) {
		// Every word before the last "=" may be a key, as in an inline table.
		keys := line[:strings.LastIndex(line, "=")+1]
		for _, word := range []string{"token", "password", "secret", "_auth", "_key"} {
			if strings.Contains(keys, word) {
				return true
			}
		}
	}
	return hasSecretURL(text)
}
