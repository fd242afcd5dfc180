package traces

import (
	"bytes"
	"crypto/ed25519"
	"strings"
	"testing"
)

func TestKeysSurviveLostLineBreaks(t *testing.T) {
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize)).Public().(ed25519.PublicKey)
	one := string(EncodePublicKeys(key))
	for _, lineEnd := range []string{"\n", "", " ", `\n`, "\r\n\r\n", "\n  "} {
		keys, err := ParsePublicKeys([]byte(`key="` + strings.ReplaceAll(one+one, "\n", lineEnd) + `"`))
		if err != nil || len(keys) != 2 || !keys[1].Equal(key) {
			t.Errorf("%q: %v, %v", lineEnd, keys, err)
		}
	}
	if keys, err := ParsePublicKeys([]byte(strings.Split(one, "\n")[1])); err != nil || !keys[0].Equal(key) {
		t.Errorf("the body alone: %v, %v", keys, err)
	}
	for _, bad := range []string{"", "seal.pub", one + strings.Replace(one, "MC", "M!", 1)} {
		if keys, err := ParsePublicKeys([]byte(bad)); err == nil {
			t.Errorf("%q gave %v", bad, keys)
		}
	}
}
