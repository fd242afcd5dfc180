package history

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSeenSampleOpensAndDamageGrantsNothing(t *testing.T) {
	if s := ReadSeen("testdata"); s.Since.Year() != 2026 || s.Files["main.go"].Lines != 40 || s.Files["old.go"].Digest != "absent" {
		t.Errorf("the sample gives %+v", s)
	}
	for _, stored := range []string{"", `{"v":1,"files":{}}`, `{"v":2,"since":"2026-03-02T09:30:00Z","files":{"a":{}}}`} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, seenName), []byte(stored), 0o600); err != nil {
			t.Fatal(err)
		}
		if s := ReadSeen(dir); s.Since.Unix() != 0 || len(s.Files) != 0 {
			t.Errorf("%s gives %+v", stored, s)
		}
	}
}
