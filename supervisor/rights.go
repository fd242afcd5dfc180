package supervisor

import (
	"context"
	"fmt"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/model"
)

// rootRights are those of a task's first run: its definition's, capped by the profile and the mode.
func (s *session) rootRights(def agents.Definition) policy.Rights {
	return policy.Rights{Tools: def.Tools, Mode: s.Mode, Rules: s.Rules}.Under(s.Profile)
}

// childRights leave out what the user granted to this run alone.
func (r *run) childRights(def agents.Definition) policy.Rights { return r.rights.Child(def.Tools) }

// modelFor returns the model that serves an agent.
func (s *session) modelFor(def agents.Definition) (m model.Model, name string, err error) {
	if def.Model == "" || def.Model == s.ModelName || s.OpenModel == nil {
		return s.Model, s.ModelName, nil
	}
	if m, err = s.OpenModel(def.Model); err != nil {
		return nil, "", usagef("the model of agent %s: %w", def.Name, s.secrets.Error(err))
	}
	return m, def.Model, nil
}

// hostVerdict is what the rules say of HOST or HOST:PORT. It is Allow where none objects.
func (s *session) hostVerdict(host string) policy.Verdict {
	if rule, found := policy.MatchHost(s.Rules, host); found {
		return rule.Verdict
	}
	return policy.Allow
}

type runGrants struct{}

func (r *run) permit(ctx context.Context, c *call, request ApprovalRequest) (denial string, err error) {
	if c.decision.Verdict == policy.Allow {
		return "", nil
	}
	_ = fmt.Sprint
	return r.approve(ctx, c.ID, request)
}
