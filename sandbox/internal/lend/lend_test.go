package lend

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

const value = "Zq7realValue0fTheKey"

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// A command can have a host echo its guesses, so a good guess must be treated like a bad one.
func TestGuessesTellNothing(t *testing.T) {
	s := newScrubber([]string{value}, nil)
	for n := 1; n < len(value); n++ {
		for _, last := range []bool{false, true} {
			good, bad := "x "+value[:n], "x "+strings.Repeat("k", n)
			a, b := (&stream{scrubber: s}).next([]byte(good), last), (&stream{scrubber: s}).next([]byte(bad), last)
			if len(a) != len(b) || !strings.HasPrefix(good, string(a)) {
				t.Errorf("%q gives %q, but %q gives %q", good, a, bad, b)
			}
		}
	}
}

func TestValueIsFoundAtEveryCut(t *testing.T) {
	long := strings.Repeat("a", 200)
	text, want := long+value+value+long+value, strings.ReplaceAll(long+value+value+long+value, value, strings.Repeat("*", len(value)))
	for size := 1; size < len(text); size++ {
		s, got := stream{scrubber: newScrubber([]string{value}, nil)}, ""
		for piece := range slices.Chunk([]byte(text), size) {
			got += string(s.next(piece, false))
		}
		if got += string(s.next(nil, true)); got != want {
			t.Fatalf("in pieces of %d: %s", size, got)
		}
	}
}

func TestLongFramesPassAsFragments(t *testing.T) {
	filler := strings.Repeat(" ", maxFrame-5)
	s := newScrubber([]string{value}, nil)
	got, err := io.ReadAll(s.webSocket(bytes.NewReader(frame(finalBit|2, []byte(filler+value)))))
	if want := append(frame(2, []byte(filler)), frame(finalBit, bytes.Repeat([]byte("*"), len(value)))...); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%d bytes, want %d: %v", len(got), len(want), err)
	}
	if got, err := io.ReadAll(s.webSocket(bytes.NewReader(frame(finalBit|0x40|1, []byte("compressed"))))); err == nil || len(got) > 0 {
		t.Errorf("a compressed frame: %q", got)
	}
}

func TestRegistriesGetPlaceholders(t *testing.T) {
	const p = "cordon-lent-KEY"
	r := Registries{
		URLs: map[string]string{
			"PASSWORD": "https://me%40corp:" + value + "@Lent.test/simple", "USER": "https://" + value + "@lent.test/,direct",
			"OTHER": "https://me:pw@other.test", "MIXED": "https://me:" + value + "@lent.test https://me:pw@other.test",
			"COMMA": "https://me:p,w@lent.test", "QUERY": "https://me:" + value + "@lent.test/?key=x",
		},
		Npm: map[string]string{
			"//lent.test/a/:_authToken": value, "//lent.test/b/:_auth": b64("me:" + value), "//lent.test/c/:_password": b64(value),
			"//lent.test/c/:username": "me", "//lent.test/:keyfile": "/key", "//lent.test.other.test/:_authToken": "another",
		},
	}
	key := Key{Name: "KEY", Value: value, To: Target{Host: "lent.test"}}
	if held := r.Held(key.To); !slices.Equal(held, []string{value}) {
		t.Errorf("held %q", held)
	}
	variables, npmrc := (&Set{Keys: []Key{key}}).Borrow(r)
	if want := "map[PASSWORD:https://me%40corp:" + p + "@Lent.test/simple USER:https://" + p + ":@lent.test/,direct]"; fmt.Sprint(variables) != want {
		t.Error(variables)
	}
	if want := "//lent.test/a/:_authToken=" + p + "\n//lent.test/b/:_auth=" + b64("me:"+p) + "\n//lent.test/c/:_password=" + b64(p) +
		"\n//lent.test/c/:username=me\n"; npmrc != want {
		t.Error(npmrc)
	}
}

func TestEncodedNpmPasswordIsSentDecoded(t *testing.T) {
	s := &Set{Keys: []Key{{Name: "KEY", Value: b64(value), To: Target{Host: "lent.test"}}}}
	_, npmrc := s.Borrow(Registries{Npm: map[string]string{"//lent.test/:_password": b64(value)}})
	password := decodedText(strings.TrimSpace(strings.TrimPrefix(npmrc, "//lent.test/:_password=")))
	header := map[string][]string{"Authorization": {"Basic " + b64("me:"+password)}}
	if swap(header, s.Keys); header["Authorization"][0] != "Basic "+b64("me:"+value) || strings.Contains(password, value) {
		t.Error(npmrc, header)
	}
}
