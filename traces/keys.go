package traces

import (
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"

	"github.com/cordon/cordon/policy/text"
)

// PublicKeysName is the file of public keys, in Cordon's home and in a bundle.
const PublicKeysName = "seal.pub"

// keyBlocks decodes each PEM block of a file or, if it has none, the whole as a block's body.
// CI settings and mail lose line breaks or add to them, so the markers get their own lines back first.
func keyBlocks(file []byte) (blocks [][]byte) {
	flat := strings.Join(strings.Fields(strings.ReplaceAll(text.Decode(file), `\n`, " ")), " ")
	if !strings.Contains(flat, "-----BEGIN") {
		flat = "-----BEGIN KEY-----" + flat + "-----END KEY-----"
	}
	for _, part := range strings.Split(flat, "-----BEGIN")[1:] {
		lines := strings.NewReplacer("KEY-----", "KEY-----\n", "-----END", "\n-----END").Replace("-----BEGIN" + part)
		block, _ := pem.Decode([]byte(lines))
		blocks = append(blocks, cmp.Or(block, &pem.Block{}).Bytes) // The key's parser refuses an empty one.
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
