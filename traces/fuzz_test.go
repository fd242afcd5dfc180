package traces

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func everyLine(f *testing.F) []byte {
	data, err := os.ReadFile(writeSealed(f, f.TempDir(), testKey, "r", everyBody()...))
	noError(f, err)
	return data
}

// A line that can be read is given back byte for byte, and its event can be written again.
func FuzzLine(f *testing.F) {
	for line := range bytes.Lines(everyLine(f)) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var e, again Event
		if e.UnmarshalJSON(line) != nil {
			return
		}
		if stored, err := e.MarshalJSON(); err != nil || !bytes.Equal(stored, line) {
			t.Fatalf("given back as %q, %v", stored, err)
		}
		e.line = ""
		written, err := e.MarshalJSON()
		if err != nil {
			return // Go reads some time zones that it will not write
		}
		if err := again.UnmarshalJSON(written); err != nil || again.Type != e.Type || again.Seq != e.Seq || again.Prev != e.Prev {
			t.Errorf("written as %s, and read as %+v, %v", written, again, err)
		}
	})
}

// Every reader survives any file, and only the bytes that were sealed verify.
func FuzzTrace(f *testing.F) {
	sealed, err := os.ReadFile("testdata/sealed/7e9645e0116840af/26f1c61d8e3359a2.jsonl")
	noError(f, err)
	pub, err := os.ReadFile("testdata/sealed/" + PublicKeysName)
	noError(f, err)
	keys, err := ParsePublicKeys(pub)
	noError(f, err)
	f.Add(sealed)
	f.Add(sealed[:len(sealed)-1])
	f.Add(everyLine(f))

	dir := f.TempDir()
	path := filepath.Join(dir, "7e9645e0116840af", "26f1c61d8e3359a2.jsonl")
	noError(f, os.Mkdir(filepath.Dir(path), 0o700))
	f.Fuzz(func(t *testing.T, data []byte) {
		noError(t, os.WriteFile(path, data, 0o600))
		for _, filter := range []Filter{{Question: Changed, Paths: []string{"**/a*"}}, {Question: Egress, Hosts: []string{"*.com"}}, {Question: Refused}} {
			for _, err := range queryTrace(path, filter) {
				if err != nil && bytes.Equal(data, sealed) {
					t.Error(err)
				}
			}
		}
		folder, _ := Find(dir)
		Summarise(folder.Runs)
		v := Verify(folder, VerifyOptions{Keys: keys})
		if (v.Sealed == 1) != bytes.Equal(data, sealed) {
			t.Errorf("got %+v", v)
		}
	})
}
