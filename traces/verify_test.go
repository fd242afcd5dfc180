package traces

import (
	"bytes"
	"crypto/ed25519"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var testKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeSealed(t testing.TB, dir string, key ed25519.PrivateKey, run string, bodies ...Body) string {
	path := filepath.Join(dir, "s", run+".jsonl")
	w, err := Create(path, run, Tag("", run, false))
	noError(t, err)
	w.SealWith(key)
	for _, body := range bodies {
		_, err := w.Append(body)
		noError(t, err)
	}
	noError(t, w.Close())
	return path
}

// sealedFolder holds a parent, its child, a run on its own, and their ledger.
func sealedFolder(t *testing.T) (dir string, files []string) {
	dir, note := t.TempDir(), Notice{Text: "é <b> & \n"}
	files = []string{
		writeSealed(t, dir, testKey, "parent", RunStart{Session: "s"}, note, Dispatch{Call: "c", Child: "child"}, note, RunEnd{}),
		writeSealed(t, dir, testKey, "child", RunStart{Session: "s", Parent: "parent", ParentCall: "c"}, note, note, RunEnd{}),
		writeSealed(t, dir, testKey, "alone", RunStart{Session: "s"}, RunEnd{}),
		filepath.Join(dir, ledgerName),
	}
	for _, run := range []string{"parent", "child", "alone"} {
		noError(t, AppendLedger(dir, testKey, Opened{Session: "s", Trace: run}))
	}
	return dir, files
}

func verifyFolder(dir string) Verification {
	folder, _ := Find(dir)
	return Verify(folder, VerifyOptions{Keys: []ed25519.PublicKey{testKey.Public().(ed25519.PublicKey)}})
}

func alter(r *rand.Rand, data []byte) []byte {
	lines := slices.Collect(bytes.Lines(data))
	i, j, at := r.IntN(len(lines)), r.IntN(len(lines)), r.IntN(len(data))
	switch r.IntN(9) {
	case 0:
		data[at] ^= 1 << r.IntN(8)
		return data
	case 1: // in the seal, where no later line vouches for it
		data[len(data)-1-r.IntN(sealSize)] ^= 1 << r.IntN(8)
		return data
	case 2:
		return data[:at]
	case 3:
		return slices.Insert(data, at+r.IntN(2), " \n\r0"[r.IntN(4)])
	case 4:
		return slices.Delete(data, at, at+1)
	case 5:
		lines = slices.Delete(lines, i, i+1)
	case 6:
		lines = slices.Insert(lines, i+r.IntN(2), lines[j])
	case 7:
		lines[i], lines[j] = lines[j], lines[i]
	case 8:
		lines = lines[:i]
	}
	return bytes.Join(lines, nil)
}

func TestEveryAlterationIsCaught(t *testing.T) {
	dir, files := sealedFolder(t)
	r := rand.New(rand.NewPCG(1, 2))
	for range 800 {
		file := files[r.IntN(len(files))]
		original, err := os.ReadFile(file)
		noError(t, err)
		altered := alter(r, bytes.Clone(original))
		noError(t, os.WriteFile(file, altered, 0o600))
		problems := verifyFolder(dir).Problems
		placed := slices.ContainsFunc(problems, func(p Problem) bool { return p.File == file || filepath.Base(file) == ledgerName })
		if placed == bytes.Equal(altered, original) {
			t.Fatalf("problems %v after changing\n%s\nto\n%s", problems, original, altered)
		}
		noError(t, os.WriteFile(file, original, 0o600))
	}
}

func TestVerifyNamesWhatIsWrong(t *testing.T) {
	stranger := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	for _, c := range []struct {
		name, want string
		remove     []int
		key        ed25519.PrivateKey
		child      []Body
	}{
		{name: "a child is gone", want: "missing: the trace of run child", remove: []int{1, 3}},
		{name: "a parent is gone", want: "child.jsonl:1: missing", remove: []int{0, 3}},
		{name: "a lone run is gone", want: ledgerName + ":3: missing", remove: []int{2}},
		{"rebuilt with another key", "child.jsonl:2: untrusted", []int{1}, stranger, []Body{RunStart{Parent: "parent", ParentCall: "c"}, RunEnd{}}},
		{"rebuilt with no key", "child.jsonl:2: unsealed", []int{1}, nil, []Body{RunStart{Parent: "parent", ParentCall: "c"}, RunEnd{}}},
		{"another call's child", "child.jsonl:1: unlinked", []int{1}, testKey, []Body{RunStart{Parent: "parent", ParentCall: "x"}, RunEnd{}}},
		{"nobody's child", "parent.jsonl:3: unlinked", []int{1}, testKey, []Body{RunStart{}, RunEnd{}}},
		{"chained on past the seal", "child.jsonl:3: altered", []int{1}, testKey, []Body{RunStart{Parent: "parent", ParentCall: "c"}, RunEnd{}, Notice{}}},
	} {
		dir, files := sealedFolder(t)
		for _, i := range c.remove {
			noError(t, os.Remove(files[i]))
		}
		if c.child != nil {
			writeSealed(t, dir, c.key, "child", c.child...)
		}
		if got := verifyFolder(dir).Problems; len(got) != 1 || !strings.Contains(got[0].String(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, got, c.want)
		}
	}
}

func TestAForgedPruneHidesNothing(t *testing.T) {
	dir, files := sealedFolder(t)
	noError(t, os.Remove(files[2]))
	noError(t, AppendLedger(dir, nil, Pruned{Session: "s", Traces: []string{"alone"}}))
	if got := verifyFolder(dir); len(got.Pruned) != 0 || len(got.Problems) != 2 || got.Problems[1].Kind != "missing" {
		t.Errorf("got %+v", got)
	}
}

func TestStoredSealsStillVerify(t *testing.T) {
	text, err := fs.ReadFile(os.DirFS("testdata/sealed"), PublicKeysName)
	noError(t, err)
	keys, err := ParsePublicKeys([]byte("\uFEFF" + strings.ReplaceAll(string(text), "\n", "\r\n\r\n")))
	noError(t, err)
	folder, _ := Find("testdata/sealed")
	if got := Verify(folder, VerifyOptions{Keys: keys, NeedLedger: true}); got.Sealed != 1 || len(got.Pruned) != 1 || len(got.Problems) != 0 {
		t.Errorf("got %+v", got)
	}
}
