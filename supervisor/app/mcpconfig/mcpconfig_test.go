package mcpconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/agents/trust"
	"github.com/cordon/cordon/supervisor"
)

func getenv(name string) string {
	return map[string]string{"HOME": "/home/user", "TOKEN": "a-long-token"}[name]
}

func save(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func project(t *testing.T, text string) supervisor.Project {
	p := supervisor.Project{Root: t.TempDir(), Dir: t.TempDir(), Home: t.TempDir()}
	save(t, p.Root+"/.mcp.json", text)
	return p
}

func TestTheSamplesReadAlikeHoweverTheyAreSaved(t *testing.T) {
	sample, _ := os.ReadFile("testdata/mcp-v1.json")
	approval, _ := os.ReadFile("testdata/trust-v1.json")
	clean := string(sample)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := supervisor.MCPServer{
		Name: "notes", Command: []string{"node", "/home/user/notes/server.js", "info"}, Env: []string{"NOTES_TOKEN=a-long-token"}, ReadWorkspace: true,
		Write: []string{"/home/user/notes"}, Hosts: []string{"example.com"}, Secrets: []string{"a-long-token", "a-long-token"}, Timeout: 30 * time.Second,
	}
	for _, text := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n\r\n"), wide, strings.Replace(clean, "mcpServers", "mcpservers", 1)} {
		p := project(t, text)
		save(t, fmt.Sprintf("%s/mcp_trust/%x.json", p.Dir, "notes"), string(approval))
		if got, err := Load(p, getenv); err != nil || len(got) != 1 || got[0].Status != agents.Ready || !reflect.DeepEqual(got[0].Server, want) {
			t.Errorf("%.20q: %+v, %v", text, got, err)
		}
	}
}

func TestMistakesAreNamedAndGrantNothing(t *testing.T) {
	entry := func(text string) string { return `{"mcpServers": {"a": ` + text + `}}` }
	for text, want := range map[string]string{
		"{\n// no\n}":                                          "line 2",
		`{"servers": {}}`:                                      "must have the form",
		`{"version": 2}`:                                       "upgrade Cordon",
		strings.Repeat(" ", 1<<20):                             "at most 256 KiB",
		`{"mcpServers": {"a__b": {}}}`:                         "a name has",
		entry(`null`):                                          "give either",
		entry(`{"command": ["a"]}`):                            "command: expected a string",
		entry(`{"command": "${UNSET}"}`):                       "UNSET is not set",
		entry(`{"url": "file:///a"}`):                          "starts with https",
		entry(`{"command": "${CORDON_SEAL_KEY:-a}"}`):          "forge traces",
		entry(`{"type": "sse"}`):                               "not supported",
		entry(`{"command": "a", "timeout": "soon"}`):           "a duration",
		entry(`{"command": "a", "sandbox": {"reads": []}}`):    `unknown field "reads"`,
		entry(`{"command": "a", "sandbox": {"read": [".."]}}`): "relative path",
		entry(`{"url": "http://a", "sandbox": {}}`):            "cannot confine",
	} {
		got, err := Load(project(t, text), getenv)
		if !strings.Contains(fmt.Sprint(err, got), want) || len(got) > 0 && got[0].Status != agents.Rejected {
			t.Errorf("%.60q: want %q, got %+v, %v", text, want, got, err)
		}
	}
}

func TestTrustCanBeTakenBackAndNeverBeatsTheUsersServer(t *testing.T) {
	const text = `{"mcpServers": {"a": {"command": "a"}}}`
	p := project(t, text)
	expect := func(status agents.Status, step error) Entry {
		t.Helper()
		got, err := Load(p, getenv)
		if errors.Join(err, step) != nil || got[len(got)-1].Status != status {
			t.Fatalf("want %s, got %+v, %v", status, got, errors.Join(err, step))
		}
		return got[len(got)-1]
	}
	e := expect(agents.Ready, Trust(p, expect(agents.Untrusted, nil)))
	_, err := trust.Servers(p.Dir).Remove("a")
	expect(agents.Untrusted, err)
	save(t, p.Home+"/mcp.json", text)
	expect(agents.Shadowed, Trust(p, e))
}

func TestVariablesAreNamedHoweverTheyAreSpelt(t *testing.T) {
	got, err := Load(project(t, `{"mcpServers": {"a": {"url": "https://example.com/\u0024{\u0054OKEN}/${HOME}/${UNSET:-b}"}}}`), getenv)
	if err != nil || len(got) != 1 || !reflect.DeepEqual(got[0].Variables, []string{"HOME", "TOKEN"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}
