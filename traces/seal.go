package traces

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
)

// A sealed line ends with ,"key":"<hex>","seal":"<hex>"}. The signature covers sealContext and every
// byte of the line up to the seal's opening quote; by way of prev, that is the whole file so far.
const (
	sealContext = "cordon trace seal v1\n"
	keyField    = `,"key":"`
	sealField   = `","seal":"`
	sealEnd     = `"}`
	sealSize    = len(keyField) + 2*ed25519.PublicKeySize + len(sealField) + 2*ed25519.SignatureSize + len(sealEnd)
)

var (
	errNoSeal  = errors.New("the line has no seal")
	errBadSeal = errors.New("the seal does not match: this line was altered, or the chain before it was rebuilt")
)

func seal(line []byte, key ed25519.PrivateKey) []byte {
	signed := fmt.Appendf(nil, "%s%s%s%x%s", sealContext, line[:len(line)-1], keyField, key.Public(), sealField)
	return fmt.Appendf(signed[len(sealContext):], "%x%s", ed25519.Sign(key, signed), sealEnd)
}

// sealer returns the key that sealed a line. Whether to trust it is the caller's question.
func sealer(line []byte) (ed25519.PublicKey, error) {
	tail, ok := bytes.CutPrefix(line[max(len(line)-sealSize, 0):], []byte(keyField))
	keyHex, rest, found := bytes.Cut(tail, []byte(sealField))
	if !ok || !found {
		return nil, errNoSeal
	}
	key, err := hex.AppendDecode(nil, keyHex)
	signature, _ := hex.AppendDecode(nil, bytes.TrimSuffix(rest, []byte(sealEnd)))
	// The signature cannot cover its own spelling, so only one spelling passes.
	if err != nil || len(key) != ed25519.PublicKeySize || string(rest) != hex.EncodeToString(signature)+sealEnd ||
		!ed25519.Verify(key, slices.Concat([]byte(sealContext), line[:len(line)-len(rest)]), signature) {
		return nil, errBadSeal
	}
	return key, nil
}
