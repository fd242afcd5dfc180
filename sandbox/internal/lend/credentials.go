package lend

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
)

// credentialHeaders are those that a key may go into. It is a list and not a pattern, since
// servers store and return other headers with such names, as they do Idempotency-Key.
var credentialHeaders = strings.Fields(`Authorization
	Api-Key Apikey Api-Token X-Api-Key X-Apikey X-Api-Token X-Access-Token X-Auth-Key X-Auth-Token
	Circle-Token Dd-Api-Key Dd-Application-Key Deploy-Token Job-Token Ocp-Apim-Subscription-Key Private-Token
	X-Consul-Token X-Figma-Token X-Goog-Api-Key X-Jfrog-Art-Api X-Nuget-Apikey X-Shopify-Access-Token
	X-Subscription-Token X-Vault-Token Xi-Api-Key`)

// schemes may stand before a key, in lower case.
var schemes = []string{"bearer", "token", "basic", "apikey", "api-key", "key", "bot"}

// decodedSuffix follows a placeholder that stands for its value decoded from base64, as npm sends a _password.
const decodedSuffix = "-decoded"

// swap puts the keys' values in place of their placeholders in a request's credentials. It returns
// the names of the keys that it used, and each credential that it made, which is as secret as a key.
func swap(header http.Header, keys []Key) (names, made []string) {
	// A placeholder counts only as a whole credential. A server may quote part of a malformed one in its error.
	real := func(credential string) (string, bool) {
		placeholder, decode := strings.CutSuffix(credential, decodedSuffix)
		i := slices.IndexFunc(keys, func(k Key) bool { return k.Placeholder() == placeholder })
		if i < 0 { // A secret file may hold the key under another name, or none, as a project's .npmrc does.
			i = slices.IndexFunc(keys, func(k Key) bool { return k.standsIn(credential) })
		}
		if i < 0 {
			return credential, false
		}
		value := keys[i].Value
		if decode {
			if value = decodedText(value); value == "" {
				return credential, false
			}
		}
		names, made = append(names, keys[i].Name), append(made, value)
		return value, true
	}
	for _, name := range credentialHeaders {
		for i, text := range header[name] {
			prefix, credential := "", text
			scheme, rest, _ := strings.Cut(text, " ")
			if slices.Contains(schemes, strings.ToLower(scheme)) {
				prefix, credential = scheme+" ", strings.TrimSpace(rest)
			}
			value, found := real(credential)
			if !found && strings.EqualFold(prefix, "basic ") {
				if value, found = swapBasic(credential, real); found {
					made = append(made, value)
				}
			}
			if found {
				header[name][i] = prefix + value
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), made
}

// swapBasic takes a placeholder as the user, as the password, or as both together.
func swapBasic(encoded string, real func(string) (string, bool)) (_ string, found bool) {
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return "", false
	}
	parts := strings.SplitN(string(decoded), ":", 2)
	for i, part := range parts {
		if value, ok := real(part); ok {
			parts[i], found = value, true
		}
	}
	return base64.StdEncoding.EncodeToString([]byte(strings.Join(parts, ":"))), found
}
