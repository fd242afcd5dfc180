package supervisor

import (
	"cmp"
	"slices"
	"sync"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/model"
)

// rootRights are those of a task's first run: its definition's, capped by the profile and the mode.
func (s *session) rootRights(def agents.Definition, mode policy.Mode) policy.Rights {
	if s.Web.Off {
		def.Tools = def.Tools.Offline()
	}
	return policy.Rights{Tools: def.Tools, Mode: mode, Rules: slices.Concat(s.Rules, s.saved.list())}.Under(s.Profile)
}

// childRights leave out what the user granted to this run alone.
func (r *run) childRights(def agents.Definition) policy.Rights {
	rights := r.rights.Child(def.Tools)
	rights.Rules = slices.Concat(r.Rules, r.saved.list())
	return rights
}

// modelFor returns the model that serves an agent.
func (r *run) modelFor(def agents.Definition) (m model.Model, name string, err error) {
	if def.Model == "" || def.Model == r.tree.modelName || r.OpenModel == nil {
		return r.tree.model, r.tree.modelName, r.checkPriced(r.tree.modelName)
	}
	if m, err = r.OpenModel(def.Model); err != nil {
		return nil, "", usagef("the model of agent %s: %w", def.Name, r.secrets.Error(err))
	}
	return m, def.Model, r.checkPriced(def.Model)
}

// decide applies the run's rights, with what the user has granted it so far, to a call.
func (r *run) decide(c *call, retry bool) policy.Decision {
	rights := r.rights
	rights.Granted = r.granted.list()
	return policy.Decide(rights, policy.Call{
		Tool: c.Name, Class: c.class, Retry: retry, Command: cmp.Or(c.args.GitCommand(c.Name), c.args.Command),
		Path: c.path, Workspace: r.workspace.Root(),
	})
}

// runGrants holds allow rules that were given at a prompt.
type runGrants struct {
	mu    sync.Mutex
	rules []policy.Rule
}

func (g *runGrants) add(rule policy.Rule) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rules = append(g.rules, rule)
}

func (g *runGrants) list() []policy.Rule {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clip(g.rules)
}
