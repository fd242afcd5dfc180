package traces

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"regexp"
	"strings"

	"github.com/cordon/cordon/policy/text"
)

// PublicKeysName is the file of public keys, in Cordon's home and in a bundle.
const PublicKeysName = "seal.pub"

// pemBlock is laxer than encoding/pem, since CI settings and mail lose line breaks or add to them.
var pemBlock = regexp.MustCompile(`-----BEGIN [A-Z ]+-----([^-]*)-----END`)

// keyBlocks decodes each PEM block of a file or, if it has none, the whole as base64.
func keyBlocks(file []byte) (blocks [][]byte) {
	decoded := text.Decode(file)
	found := pemBlock.FindAllStringSubmatch(decoded, -1)
	if found == nil {
		found = [][]string{{"", decoded}}
	}
	for _, match := range found {
		fields := strings.Fields(strings.ReplaceAll(match[1], `\n`, " "))
		der, _ := base64.StdEncoding.DecodeString(strings.Join(fields, "")) // The key's parser refuses what is left.
		blocks = append(blocks, der)
	}
	return blocks
}

// ParsePrivateKey reads an Ed25519 key in PKCS #8: as PEM, or the base64 between its markers.
func ParsePrivateKey(text []byte) (ed25519.PrivateKey, error) {
	parsed, _ := x509.ParsePKCS8PrivateKey(keyBlocks(text)[0])
	key, ok := parsed.(ed25519.PrivateKey)
	if !ok {
		return nil, errors.New("not an Ed25519 private key as `openssl genpkey -algorithm ed25519` writes it")
	}
	return key, nil
}

// ParsePublicKeys reads one or more Ed25519 public keys in PEM.
func ParsePublicKeys(text []byte) (keys []ed25519.PublicKey, err error) {
	for _, block := range keyBlocks(text) {
		parsed, _ := x509.ParsePKIXPublicKey(block)
		key, ok := parsed.(ed25519.PublicKey)
		if !ok {
			return nil, errors.New("not an Ed25519 public key as `openssl pkey -pubout` writes it")
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// EncodePublicKeys returns keys as PEM.
func EncodePublicKeys(keys ...ed25519.PublicKey) (text []byte) {
	for _, key := range keys {
		der, _ := x509.MarshalPKIXPublicKey(key) // Fails only for a type that it does not know.
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})...)
	}
	return text
}
