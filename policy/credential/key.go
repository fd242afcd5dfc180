// Package credential tells credentials from settings, by the key that a value stands under and by the value's shape.
//
// It is a judgement, not a parse: it takes the text of any settings file, and errs towards calling
// a value a credential where its key says so. It touches no file.
package credential

import (
	"slices"
	"strings"
)

// role is what a key says of its value, in rising order of suspicion.
type role int

const (
	// describes is a key such as DB_NAME or TOKEN_URL, whose value is no credential whatever its shape.
	describes role = iota
	// silent says nothing, so only a long random value counts.
	silent
	// hints is a key such as cache_key or TOKEN_GITHUB, whose value counts unless it reads like a name.
	hints
	// secret is a key such as API_TOKEN, whose value counts unless it is a path, a URL or a number.
	secret
	// password is a key whose value counts in any shape.
	password
)

// IsKey reports whether a name, such as DB_PASSWORD or apiKey, says that its value is a credential.
func IsKey(name string) bool { return roleOf(name) >= secret }

func roleOf(key string) role {
	words := slices.DeleteFunc(wordsOf(key), func(w string) bool { return isDigit(w[0]) })
	for i, w := range words {
		words[i] = strings.ToLower(w)
	}
	for len(words) > 1 && isVariant(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return silent
	}
	last := words[len(words)-1]
	switch {
	case key == "PWD", len(words) > 1 && isSwitch(words[0]), isDescription(last), slices.Contains(words, "publishable"):
		return describes
	case slices.ContainsFunc(words, isPassword), last == "pin":
		return password
	case isSecret(last):
		return secret
	case last == "key" || last == "keys":
		return roleOfKeyOf(words[max(len(words)-2, 0)], key == strings.ToUpper(key))
	case slices.ContainsFunc(words, func(w string) bool { return isSecret(w) || w == "key" || w == "sig" || w == "signature" }):
		return hints
	}
	return silent
}

// roleOfKeyOf judges a name that ends in "key" by the word before. Among variables most
// such names are credentials; elsewhere most are keys of maps, tables and buckets.
func roleOfKeyOf(owner string, variable bool) role {
	switch owner {
	case "public", "pub", "partition", "hash", "range", "sort", "foreign", "routing", "cache", "object", "project",
		"idempotency", "state", "site", "host":
		return describes
	case "api", "secret", "private", "access", "signing", "encryption", "master", "app", "license", "licence", "auth",
		"client", "account", "shared", "admin", "service", "jwt", "hmac":
		return secret
	}
	if variable {
		return secret
	}
	return hints
}

func isPassword(word string) bool {
	switch word = strings.TrimSuffix(word, "s"); word {
	case "pas", "pw", "pwd", "pswd", "psk", "dbpas", "pgpas", "smtppas", "sshpas", "storepas", "keypas", "requirepas", "passcode":
		return true
	}
	return hasSuffix(word, "password", "passwd", "passphrase", "mnemonic")
}

func isSecret(word string) bool {
	switch word = strings.TrimSuffix(word, "s"); word {
	case "auth", "authorization", "ident", "credential", "cred", "salt", "pepper", "pat", "bearer":
		return true
	}
	return hasSuffix(word, "secret", "token", "apikey", "secretkey", "accesskey", "privatekey", "authkey")
}

// isVariant reports a last word that only tells one credential from another, as in SECRET_KEY_BASE.
func isVariant(word string) bool {
	switch word {
	case "prod", "production", "dev", "development", "test", "staging", "live", "local", "old", "new", "previous", "v",
		"base", "b", "hex", "pem", "raw", "value", "data", "string", "json":
		return true
	}
	return false
}

// isSwitch reports a first word that makes a setting of the rest, as in MAX_TOKENS.
func isSwitch(word string) bool {
	switch word {
	case "max", "min", "num", "use", "enable", "disable", "require", "allow", "is", "has", "skip", "show", "always", "existing":
		return true
	}
	return false
}

func isDescription(word string) bool {
	switch strings.TrimSuffix(word, "s") {
	case "id", "sid", "uuid", "guid", "arn", "name", "user", "username", "login", "email", "owner", "tenant", "account",
		"url", "uri", "endpoint", "host", "hostname", "domain", "port", "server", "registry", "region", "zone", "bucket",
		"path", "file", "filename", "dir", "directory", "folder", "location", "prefix", "suffix", "namespace",
		"type", "kind", "mode", "method", "provider", "backend", "driver", "store", "algorithm", "alg", "hasher", "format",
		"encoding", "scheme", "policy", "strategy", "template", "header", "field", "label", "description", "scope",
		"issuer", "audience", "ttl", "timeout", "expiry", "expire", "expiration", "lifetime", "in", "at", "age", "day",
		"hour", "minute", "second", "length", "size", "count", "limit", "round", "enabled", "disabled", "required",
		"version", "release", "revision", "commit", "sha", "digest", "checksum", "etag", "fingerprint", "thumbprint",
		"image", "tag", "ami", "branch", "ref", "model", "cert", "certificate", "regex", "pattern", "command", "helper":
		return true
	}
	return false
}

func hasSuffix(word string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(word, s) })
}
