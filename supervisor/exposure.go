package supervisor

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/mask"
	"github.com/cordon/cordon/traces"
)

// exposure is what a run's trace has said of secrets. The run's lock guards it.
type exposure struct {
	// filesOpen is set if the run's writing commands can read the workspace's secret files.
	filesOpen bool
	reachable map[sourcedValue]bool
	// inferred holds paths that a command's output says were closed to it.
	inferred []string
	key      mask.Key
}

type sourcedValue struct{ source, value string }

// traceSecrets records what an event, already masked, tells of secrets. The caller holds the run's lock.
func (r *run) traceSecrets(body traces.Body) error {
	reachable, refused := map[string][]string{}, []traces.Refusal(nil)
	switch b := body.(type) {
	case traces.RunStart:
		r.exposure.filesOpen = b.Enforcement.Secrets == "reachable"
		reachable = r.newlyReachable(b.Grants.Env)
	case traces.ToolCall:
		if b.Write {
			reachable = r.newlyReachable(nil)
		}
	case traces.ToolResult:
		refused = b.Refused
	case traces.JobEnd:
		refused = b.Refused
	}
	certain, inferred := r.refusedSecrets(refused), r.refusedSecrets(nil, r.exposure.inferred...)
	r.exposure.inferred = nil
	maps.DeleteFunc(inferred, func(path string, _ []string) bool { _, known := certain[path]; return known })
	for _, group := range []struct {
		traces.Secret
		values map[string][]string
	}{
		{traces.Secret{State: "reachable"}, reachable},
		{traces.Secret{State: "refused"}, certain},
		{traces.Secret{State: "refused", Inferred: true}, inferred},
		{traces.Secret{State: "seen"}, r.secrets.Sightings()},
	} {
		for _, source := range slices.Sorted(maps.Keys(group.values)) {
			if err := r.traceSecret(group.Secret, source, group.values[source]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) traceSecret(event traces.Secret, source string, values []string) (err error) {
	if r.exposure.key == nil && len(values) > 0 {
		if r.exposure.key, err = mask.LoadKey(r.Project.Home); err != nil {
			return err
		}
	}
	event.Source, event.Fingerprints = r.session.secrets.Text(source), r.exposure.key.Fingerprints(values)
	return r.write(event)
}

// traceGiven records the secrets that a process is about to be handed.
func (r *run) traceGiven(source string, values []string) error {
	if len(values) == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.traceSecret(traces.Secret{State: "reachable"}, source, values)
}

// newlyReachable returns what the run's commands could read and its trace does not yet name.
func (r *run) newlyReachable(variables []string) map[string][]string {
	open := mask.VariableValues(os.Getenv, variables)
	for path, values := range r.secrets.Files() {
		// A file that is only masked, such as git's configuration, is open to every run.
		if r.exposure.filesOpen || !r.workspace.Hides(path) {
			open[path] = values
		}
	}
	if r.exposure.reachable == nil {
		r.exposure.reachable = map[sourcedValue]bool{}
	}
	fresh := map[string][]string{}
	for source, values := range open {
		// The empty value stands for the source itself, which may have no known values.
		for _, value := range append([]string{""}, values...) {
			if key := (sourcedValue{source, value}); !r.exposure.reachable[key] {
				r.exposure.reachable[key] = true
				fresh[source] = values
			}
		}
	}
	return fresh
}

// refusedSecrets picks the secret files among refusals and closed paths, with their values.
// One outside the workspace is known by its name alone, since Cordon does not read it.
func (r *run) refusedSecrets(refusals []traces.Refusal, closed ...string) map[string][]string {
	if len(refusals)+len(closed) == 0 {
		return nil
	}
	for _, path := range closed {
		refusals = append(refusals, traces.Refusal{Kind: "outside", Target: path})
	}
	names, _ := policy.NewSecrets(r.Grants.Secrets) // NewSession checked them.
	files, found := r.secrets.Files(), map[string][]string{}
	for _, f := range refusals {
		path := strings.TrimPrefix(f.Target, r.Project.Root+"/")
		values, known := files[path]
		// A file that is only masked can still be read, whatever else was refused.
		if known && f.Kind != "protected" && r.workspace.Hides(path) || f.Kind == "secret" || f.Kind == "outside" && names.Match(path) {
			found[path] = values
		}
	}
	return found
}

// noteClosed takes a path that a command complained of, and that the sandbox does keep closed.
func (r *run) noteClosed(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.exposure.inferred = append(r.exposure.inferred, path)
}
