package lend

import (
	"crypto/x509"
	"encoding/pem"
	"path/filepath"
	"strconv"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

// The files that make tools trust the authority.
const (
	bundleFile = "trust/roots.pem"
	nodeFile   = "trust/node.pem"
	javaFile   = "trust/java.p12"
)

// bundleVariables each name a file that takes the place of a tool's own roots.
var bundleVariables = strings.Fields(`SSL_CERT_FILE NIX_SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO REQUESTS_CA_BUNDLE PIP_CERT
	HTTPLIB2_CA_CERTS CARGO_HTTP_CAINFO AWS_CA_BUNDLE DENO_CERT`)

// TrustFiles returns, by name, files that hold the authority beside the roots that tools trust already.
// Both arguments are PEM. Node adds its file to its own roots, and reads it at every start, so that one is kept short.
func (s *Set) TrustFiles(roots, nodeRoots string) (map[string]string, error) {
	all := append(certificatesIn(roots), s.Authority)
	var entries []pkcs12.TrustStoreEntry
	for i, c := range all {
		entries = append(entries, pkcs12.TrustStoreEntry{Cert: c, FriendlyName: strconv.Itoa(i)})
	}
	store, err := pkcs12.Passwordless.EncodeTrustStoreEntries(entries, "")
	return map[string]string{
		bundleFile: encode(all), nodeFile: encode(append(certificatesIn(nodeRoots), s.Authority)), javaFile: string(store),
	}, err
}

// Trust points an environment at the files of TrustFiles, which lie in dir.
func Trust(env map[string]string, dir string) {
	for _, name := range bundleVariables {
		env[name] = filepath.Join(dir, bundleFile)
	}
	env["NODE_EXTRA_CA_CERTS"] = filepath.Join(dir, nodeFile)
	env["JAVA_TOOL_OPTIONS"] += ` -Djavax.net.ssl.trustStore="` + filepath.Join(dir, javaFile) + `"`
}

// TrustSettings returns files for the home folder that do the same for tools which the variables do not reach.
// npm heeds none of them where the system's settings name a file.
func TrustSettings(dir string) map[string]string {
	bundle := filepath.Join(dir, bundleFile)
	return map[string]string{".npmrc": "cafile=" + bundle + "\n", ".wgetrc": "ca_certificate=" + bundle + "\n"}
}

// certificatesIn drops repeats, and all else that a file may hold, such as a private key.
func certificatesIn(text string) (all []*x509.Certificate) {
	seen := map[string]bool{}
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" && !seen[string(block.Bytes)] {
			seen[string(block.Bytes)] = true
			// Tools other than Go accept some that Go cannot parse, and the files need only the bytes.
			all = append(all, &x509.Certificate{Raw: block.Bytes})
		}
	}
	return all
}

func encode(all []*x509.Certificate) string {
	var text strings.Builder
	for _, c := range all {
		text.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
	}
	return text.String()
}
