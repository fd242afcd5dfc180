package trust

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, s Store, want map[string]Approval) {
	t.Helper()
	if got, err := s.Read(); err != nil || !maps.Equal(got, want) {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
}

func TestTheSampleOfServersOpensAndApprovesNoAgent(t *testing.T) {
	expect(t, Servers("testdata"), map[string]Approval{"notes": {SHA256: "aa"}})
	expect(t, Agents("testdata"), nil)
}

func TestAChangeKeepsTheOldFolderApprovalsAndNoneComesBack(t *testing.T) {
	s := Servers(t.TempDir())
	must(t, os.Mkdir(s.oldDir, 0o700))
	for name, text := range map[string]string{
		"61.json": `{"version":1,"sha256":"aa"}`, "62.json": `{"version":1,"sha256":"bb"}`, "63.json": `{"version":1,"sha`, "64.json": `{"version":2,"sha256":"dd"}`,
	} {
		must(t, os.WriteFile(filepath.Join(s.oldDir, name), []byte(text), 0o600))
	}
	expect(t, s, map[string]Approval{"a": {SHA256: "aa"}, "b": {SHA256: "bb"}})
	if had, err := s.Remove("a"); !had || err != nil {
		t.Fatal(had, err)
	}
	expect(t, s, map[string]Approval{"b": {SHA256: "bb"}})
	if info, err := os.Stat(s.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
	_, err := s.Remove("b")
	must(t, err)
	must(t, s.Add("e", Approval{SHA256: "ee"}))
	expect(t, s, map[string]Approval{"e": {SHA256: "ee"}})
	must(t, os.Remove(s.path))
	expect(t, s, nil)
}
