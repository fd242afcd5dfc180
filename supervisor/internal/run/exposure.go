package run

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon/cordon/supervisor/internal/mask"
	"github.com/cordon/cordon/traces"
)

// exposure is what a run's trace has said of secrets. The Trace's lock guards it.
type exposure struct {
	reachable map[sourcedValue]bool
	// inferred holds paths that a command's output says were closed to it.
	inferred []string
	key      mask.Key
}

type sourcedValue struct{ source, value string }

// traceSecrets records what an event, already masked, tells of secrets. The caller holds the lock.
func (t *Trace) traceSecrets(body traces.Body) error {
	reachable, refused := map[string][]string{}, []traces.Refusal(nil)
	switch b := body.(type) {
	case traces.RunStart:
		reachable = t.newlyReachable(b.Grants.Env)
	case traces.ToolCall:
		if b.Write {
			reachable = t.newlyReachable(nil)
		}
	case traces.ToolResult:
		refused = b.Refused
	case traces.JobEnd:
		refused = b.Refused
	}
	certain, inferred := t.refusedSecrets(refused), t.refusedSecrets(nil, t.exposure.inferred...)
	t.exposure.inferred = nil
	maps.DeleteFunc(inferred, func(path string, _ []string) bool { _, known := certain[path]; return known })
	for _, group := range []struct {
		traces.Secret
		values map[string][]string
	}{
		{traces.Secret{State: "reachable"}, reachable},
		{traces.Secret{State: "refused"}, certain},
		{traces.Secret{State: "refused", Inferred: true}, inferred},
		{traces.Secret{State: "seen"}, t.run.Secrets.Sightings()},
	} {
		for _, source := range slices.Sorted(maps.Keys(group.values)) {
			if err := t.traceSecret(group.Secret, source, group.values[source]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Trace) traceSecret(event traces.Secret, source string, values []string) (err error) {
	if t.exposure.key == nil && len(values) > 0 {
		if t.exposure.key, err = mask.LoadKey(t.run.Project.Home); err != nil {
			return err
		}
	}
	event.Source, event.Fingerprints = t.run.Session.Secrets.Text(source), t.exposure.key.Fingerprints(values)
	return t.write(event)
}

// SecretsGiven records the secrets that a process is about to be handed.
func (t *Trace) SecretsGiven(source string, values []string) error {
	if len(values) == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.traceSecret(traces.Secret{State: "reachable"}, source, values)
}

// newlyReachable returns what the run's commands could read and its trace does not yet name.
func (t *Trace) newlyReachable(variables []string) map[string][]string {
	open := mask.VariableValues(os.Getenv, variables)
	for path, values := range t.run.Secrets.Files() {
		// A file that is only masked, such as git's configuration, is open to every run.
		if !t.run.Workspace.Hides(path) || t.openedByName(path) {
			open[path] = values
		}
	}
	if t.exposure.reachable == nil {
		t.exposure.reachable = map[sourcedValue]bool{}
	}
	fresh := map[string][]string{}
	for source, values := range open {
		// The empty value stands for the source itself, which may have no known values.
		for _, value := range append([]string{""}, values...) {
			if key := (sourcedValue{source, value}); !t.exposure.reachable[key] {
				t.exposure.reachable[key] = true
				fresh[source] = values
			}
		}
	}
	return fresh
}

// openedByName reports whether --allow-read names a file of the workspace.
func (t *Trace) openedByName(path string) bool {
	return slices.ContainsFunc(t.run.Grants.Read, func(granted string) bool {
		granted, _ = filepath.Abs(granted) // The box has resolved it already.
		return t.run.Workspace.Resolve(granted) == t.run.Workspace.Resolve(path)
	})
}

// refusedSecrets picks the secret files among refusals and closed paths, with their values.
// One outside the workspace is known by its name alone, since Cordon does not read it.
func (t *Trace) refusedSecrets(refusals []traces.Refusal, closed ...string) map[string][]string {
	if len(refusals)+len(closed) == 0 {
		return nil
	}
	for _, path := range closed {
		refusals = append(refusals, traces.Refusal{Kind: "outside", Target: path})
	}
	files, found := t.run.Secrets.Files(), map[string][]string{}
	for _, f := range refusals {
		path := strings.TrimPrefix(f.Target, t.run.Project.Root+"/")
		values, known := files[path]
		// A file that is only masked can still be read, whatever else was refused.
		if known && f.Kind != "protected" && t.run.Workspace.Hides(path) || f.Kind == "secret" || f.Kind == "outside" && t.run.SecretNames.Match(path) {
			found[path] = values
		}
	}
	return found
}

// NoteClosed takes a path that a command reported as closed, and that the sandbox does keep closed.
func (t *Trace) NoteClosed(path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.exposure.inferred = append(t.exposure.inferred, path)
}
