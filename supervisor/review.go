package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/mask"
	"github.com/cordon/cordon/supervisor/internal/tools"
	"github.com/cordon/cordon/supervisor/model/catalogue"
)

const closedFile = "it is a secret or denied file"

// Assignment is one reviewer's task.
type Assignment struct {
	// Agent gets at most the read-only tier, and report_findings.
	Agent agents.Definition
	Task  string
	// Locate returns the text of a line that the diff shows. If it does not, a finding must name a line on disk.
	Locate func(path string, line int) (text string, found bool)
}

// Verdict is what came of an Assignment. Its Run is empty if the reviewer never started.
type Verdict struct {
	Outcome
	// Given means that report_findings was accepted. Findings can be there without it.
	Given    bool
	Findings []Finding
}

// Finding is a problem at a line that exists.
type Finding struct {
	Path                    string
	Line                    int
	Severity, Title, Detail string
	// Source is the line's text.
	Source string
}

// Admit returns a proposal's files as this session's models may see them: secret values are masked, and secret
// and denied files withheld. It must precede any run, since the session also joins the one that read the proposal.
func (s *Session) Admit(p Proposal) ([]ProposedFile, error) {
	shared := s.shared
	shared.sessionID = cmp.Or(p.session, shared.sessionID)
	names, err := policy.NewSecrets(shared.Grants.Secrets)
	if err = cmp.Or(err, shared.learnSecrets()); err != nil {
		return nil, err
	}
	closed := func(path string) bool {
		rule, ruled := policy.MatchPath(shared.Rules, shared.Project.Root, filepath.Join(shared.Project.Root, path))
		return path != "" && (names.Match(path) || ruled && rule.Verdict == policy.Deny)
	}
	files := slices.Clone(p.Files)
	for i, f := range files {
		if closed(f.Path) || closed(f.From) {
			files[i].Diff, files[i].Withheld = "", closedFile
		}
	}
	return mask.All(shared.secrets, files), nil
}

// ContextSize returns the tokens that an agent's model can hold, or zero if that is unknown.
func (s *Session) ContextSize(agent agents.Definition) int64 {
	entry, _ := catalogue.Lookup(cmp.Or(agent.Model, s.shared.ModelName))
	return cmp.Or(int64(s.shared.Limits.Context), entry.Context)
}

// Review carries out assignments in parallel, as the children of one read-only run that asks no model.
// It returns a verdict for each, with an error too.
func (s *Session) Review(ctx context.Context, title string, work []Assignment) ([]Verdict, error) {
	defer s.shared.events.flush(context.WithoutCancel(ctx))
	ctx, cancel := s.shared.Limits.bound(ctx)
	defer cancel()
	// The index asks an embedding service, and holds pages and files from outside the repository.
	offline := slices.DeleteFunc(policy.TierTools(policy.ReadOnly).Offline(), func(tool string) bool { return tool == policy.VectorSearch })
	r := s.shared.newRoot(agents.Definition{Name: "review", Tools: append(offline, policy.RunAgent)}, title)
	verdicts := make([]Verdict, len(work))
	outcome, err := r.perform(ctx, func(ctx context.Context) error { return r.assign(ctx, work, verdicts) })
	for i := range verdicts {
		if v := &verdicts[i]; v.Run == "" {
			v.Reason = cmp.Or(v.Reason, outcome.Reason)
		}
	}
	return outbound(r, verdicts), err
}

func (r *run) assign(ctx context.Context, work []Assignment, verdicts []Verdict) (err error) {
	var children sync.WaitGroup
	errs := make([]error, len(work))
	for i := 0; i < len(work) && err == nil && ctx.Err() == nil; i++ {
		if i >= r.Limits.Dispatches {
			verdicts[i].Reason = fmt.Sprintf("reached the limit of %d runs for one review (--max-dispatches)", r.Limits.Dispatches)
			r.fallShort(verdicts[i].Reason)
			continue
		}
		err = r.startReviewer(ctx, fmt.Sprint("review_", i+1), work[i], &verdicts[i], func(rest func() error) {
			children.Go(func() { errs[i] = rest() })
		})
	}
	children.Wait()
	return cmp.Or(err, cmp.Or(errs...), ctx.Err())
}

func (r *run) startReviewer(ctx context.Context, id string, a Assignment, verdict *Verdict, spawn func(func() error)) (err error) {
	child := &run{
		session: r.session, secrets: r.secrets.Watched(), tree: r.tree, id: newID(), parent: r.id, parentCall: id,
		agent: a.Agent, task: a.Task, rights: r.childRights(a.Agent), review: &reviewing{locate: a.Locate},
	}
	child.rights.Tools = append(child.rights.Tools, tools.ReportFindings)
	if child.model, child.modelName, err = r.modelFor(a.Agent); err != nil {
		return err
	}
	seat := r.tree.join(ctx, child.id)
	if !seat.wait() {
		r.tree.leave(seat)
		return nil
	}
	arguments, _ := json.Marshal(map[string]string{"agent": a.Agent.Name}) // Strings always marshal.
	c := ownCall(id, policy.RunAgent, string(arguments))
	if err = r.announce(c); err == nil {
		err = r.recordDispatch(c, child)
	}
	if err != nil {
		r.tree.leave(seat)
		return err
	}
	spawn(func() error {
		outcome := r.oversee(child, seat)
		*verdict = Verdict{Outcome: outcome, Given: child.review.given, Findings: child.review.findings}
		if !verdict.Given {
			r.fallShort("a reviewer gave no verdict")
		}
		return r.conclude(c, report(a.Agent.Name, outcome))
	})
	return nil
}
