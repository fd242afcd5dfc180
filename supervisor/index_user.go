package supervisor

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/cordon/cordon/agents"
	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/index"
	"github.com/cordon/cordon/supervisor/internal/web"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// AddToIndex brings paths and URLs up to date in the project's index, as a traced run of the agent
// "index", and returns a report in words, even with an error. progress may be nil.
func (s *Session) AddToIndex(ctx context.Context, sources []string, progress func(line string)) (report string, err error) {
	for _, source := range sources {
		if u, err := web.ParseURL(source); err == nil && index.IsPage(source) {
			s.shared.supplied.Store(u.String(), nil)
		}
	}
	arguments, _ := json.Marshal(map[string][]string{"paths": sources}) // Strings always marshal.
	return s.indexRun(ctx, "add "+commandLine(sources), policy.IngestDocs, arguments, func(ctx context.Context, r *run, c *call) (string, error) {
		return r.ingest(ctx, c, sources, progress)
	})
}

// SearchIndex returns up to limit passages for a question, best first, and a note on what the search
// lacked. With an embedding model the question leaves the machine, so it is then a traced run.
func (s *Session) SearchIndex(ctx context.Context, question string, limit int) (hits []IndexHit, note string, err error) {
	if err := checkQuestion(question, limit); err != nil {
		return nil, "", err
	}
	if s.shared.Embedder == nil {
		if err := s.shared.learnSecrets(); err != nil {
			return nil, "", err
		}
		return s.shared.searchIndex(ctx, question, limit, nil)
	}
	arguments, _ := json.Marshal(map[string]string{"query": question})
	_, err = s.indexRun(ctx, "search "+question, policy.VectorSearch, arguments, func(ctx context.Context, r *run, c *call) (_ string, err error) {
		hits, note, err = r.searchIndex(ctx, question, limit, r.embedder(c))
		return hitsText(hits, note), err
	})
	return hits, note, err
}

// indexRun makes one call for the user, in a read-only box.
func (s *Session) indexRun(ctx context.Context, task, tool string, arguments []byte, work func(context.Context, *run, *call) (string, error)) (text string, err error) {
	defer s.shared.events.flush(context.WithoutCancel(ctx))
	r := s.shared.newRoot(agents.Definition{Name: "index", Tools: policy.Tools{tool, policy.WebFetch}}, task)
	r.modelName, r.rights = "", policy.Rights{Tools: r.agent.Tools, Rules: s.shared.Rules}
	c := &call{
		Call:     model.Call{ID: "index", Name: tool, Arguments: string(arguments)},
		decision: policy.Decision{Verdict: policy.Allow, Reason: "the user's own command"},
	}
	outcome, err := r.perform(ctx, func(ctx context.Context) (err error) {
		if err := r.announce(c); err != nil {
			return err
		}
		text, err = work(ctx, r, c)
		return cmp.Or(r.concludeIndex(c, text, err), err)
	})
	if outcome.Status == traces.Stopped {
		err = cmp.Or(err, ctx.Err())
	}
	return outbound(r, text), err
}
