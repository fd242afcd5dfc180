package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/agents/trust"
	"github.com/cordon/cordon/supervisor"
	"github.com/cordon/cordon/supervisor/app/mcpconfig"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// answerer ends each task at once.
type answerer struct{}

func (answerer) Generate(context.Context, model.Request) (model.Reply, error) {
	return model.Reply{Text: "done", Stop: model.Finished}, nil
}

var trustAll = FrontEnd{Trust: func(context.Context, TrustRequest) bool { return true }}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newProject defines the agent audit, which is not yet trusted.
func newProject(t *testing.T) supervisor.Project {
	t.Setenv("HOME", t.TempDir())
	root := t.TempDir()
	must(t, os.CopyFS(root, os.DirFS("testdata/project")))
	project, err := supervisor.FindProject(root, t.TempDir())
	must(t, err)
	return project
}

func TestLostTrustIsNoticed(t *testing.T) {
	untrust := func(p supervisor.Project) error {
		_, err := trust.Agents(p.TrustDir()).Remove("audit")
		return err
	}
	edit := func(p supervisor.Project) error {
		return os.WriteFile(filepath.Join(p.Root, ".cordon/agents/audit.md"), []byte("---\ndescription: Another.\n---\nDo more.\n"), 0o600)
	}
	for name, c := range map[string]struct {
		tasksBefore int
		lose        func(supervisor.Project) error
	}{"before the first task": {0, untrust}, "between tasks": {2, untrust}, "by an edit": {1, edit}} {
		t.Run(name, func(t *testing.T) {
			project := newProject(t)
			setup, err := Load(Options{Project: project, Flags: map[string][]string{"agent": {"audit"}}})
			must(t, err)
			setup.Model, setup.ModelName = answerer{}, "test:model"
			session, err := setup.Open(t.Context(), Tasks, trustAll)
			must(t, err)
			defer session.Close()
			for range c.tasksBefore {
				if outcome, err := session.Run(t.Context(), supervisor.Task{Text: "go"}); outcome.Status != traces.Done {
					t.Fatalf("while trusted: %+v, %v", outcome, err)
				}
			}
			must(t, c.lose(project))
			_, err = session.Run(t.Context(), supervisor.Task{Text: "go"})
			if !errors.Is(err, supervisor.ErrUsage) || !strings.Contains(err.Error(), "audit is untrusted") {
				t.Errorf("after trust was lost: %v", err)
			}
		})
	}
}

func TestOnlyTasksAskAboutWhatTheRepositoryDefines(t *testing.T) {
	for use, want := range map[Use]string{Tools: "", Index: "", Review: "", Tasks: "audit notes "} {
		project := newProject(t)
		must(t, os.WriteFile(filepath.Join(project.Root, ".mcp.json"), []byte(`{"mcpServers": {"notes": {"command": "true"}}}`), 0o600))
		var asked, notes string
		setup, err := Load(Options{Project: project, Notify: func(line string) { notes += line }})
		must(t, err)
		setup.Model, setup.ModelName = answerer{}, "test:model"
		_, err = setup.Open(t.Context(), use, FrontEnd{Trust: func(_ context.Context, r TrustRequest) bool {
			if r.Server != nil {
				asked += r.Server.Name
			}
			asked += r.Agent.Name + " "
			return false
		}})
		must(t, err)
		entries, err := mcpconfig.Load(project, os.Getenv)
		must(t, err)
		if asked != want || entries[0].Status != agents.Untrusted || strings.Count(notes, "left out") != len(strings.Fields(want)) {
			t.Errorf("use %d: asked about %q, noted %q, and the server is %s", use, asked, notes, entries[0].Status)
		}
	}
}

func TestMistakesOfAProgram(t *testing.T) {
	for _, c := range [][3]string{
		{"profil", "explorer", `no setting is named "profil"`},
		{"model", "anthropic:x", "no adapter for anthropic:x"},
		{"model", "ollama:x", "no adapter for ollama:x"},
	} {
		setup, err := Load(Options{Project: newProject(t), Flags: map[string][]string{c[0]: {c[1]}}})
		if err == nil {
			_, err = setup.Open(t.Context(), Tasks, FrontEnd{})
		}
		if !errors.Is(err, supervisor.ErrUsage) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%v: %v", c, err)
		}
	}
}
