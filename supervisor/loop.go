package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/cordon/cordon/supervisor/internal/tools"
	"github.com/cordon/cordon/supervisor/model"
	"github.com/cordon/cordon/traces"
)

// converse is the loop of every agent. A refusal is a result for the model to read; an error ends the run.
func (r *run) converse(ctx context.Context) error {
	if err := r.openHistory(); err != nil {
		return err
	}
	if err := r.loadContext(ctx); err != nil {
		return err
	}
	request := model.Request{
		Agent: r.agent.Name, System: outbound(r, r.systemPrompt()), Tools: tools.Offer(r.rights.Tools, r.tree.agentNames()),
	}
	served, err := r.offerMCP(ctx)
	if err != nil {
		return err
	}
	request.Tools = append(request.Tools, served...)
	for range r.maxTurns() {
		reply, err := r.ask(ctx, request)
		if err != nil {
			return err
		}
		if err := checkReply(reply); err != nil || len(reply.Calls) == 0 && len(r.undelivered()) == 0 {
			return cmp.Or(err, r.review.unconcluded())
		}
		if err := r.respond(ctx, reply.Calls); err != nil || r.review.concluded() {
			return err
		}
	}
	return incompleteError(fmt.Sprintf("reached the limit of %d turns (--max-turns)", r.maxTurns()))
}

// respond serves a reply's calls. A reply with none came before the background subagents'
// results, and waits for all of them, so that it costs only one more turn.
func (r *run) respond(ctx context.Context, calls []model.Call) (err error) {
	next := model.Message{Role: model.ToolResults}
	if len(calls) == 0 {
		awaitAll(ctx, r.undelivered())
		next, err = model.Message{Role: model.User, Text: answerAgain}, ctx.Err()
	} else {
		next.Results, err = r.serve(ctx, calls)
	}
	if err != nil {
		return err
	}
	if err := r.attachResults(&next); err != nil {
		return err
	}
	return r.withNotices(&next, func() error { return r.remember(next, 0) })
}

// ask takes one turn of the model, and has it in the history before any of its calls can run.
func (r *run) ask(ctx context.Context, request model.Request) (model.Reply, error) {
	if err := cmp.Or(ctx.Err(), r.tree.budget.check(r.Limits)); err != nil {
		return model.Reply{}, err
	}
	reply, err := r.fitting(ctx, request)
	if err != nil {
		return model.Reply{}, err
	}
	if strings.TrimSpace(reply.Text) != "" {
		r.answer = reply.Text
	}
	return reply, r.rememberReply(reply)
}

// exchange traces a request and its reply.
func (r *run) exchange(ctx context.Context, request model.Request) (model.Reply, error) {
	if err := r.record(traces.ModelRequest{Turn: r.turns, Model: r.modelName}); err != nil {
		return model.Reply{}, err
	}
	started := time.Now()
	reply, err := r.generate(ctx, request)
	if err != nil {
		return model.Reply{}, err
	}
	return reply, r.recordTurn(reply, time.Since(started))
}

// checkReply rejects a reply that is neither a whole answer nor a whole set of calls.
func checkReply(reply model.Reply) error {
	switch {
	case reply.Stop == model.CutOff:
		return incompleteError("the model's reply was cut off at its length limit, and no tool call in it was run")
	case reply.Stop == model.Refused:
		return incompleteError("the model refused to answer")
	case len(reply.Calls) == 0 && strings.TrimSpace(reply.Text) == "":
		return incompleteError("the model's reply was empty")
	}
	return nil
}

// maxTurns is the session's limit, which a definition can only lower.
func (r *run) maxTurns() int {
	if r.agent.MaxTurns > 0 {
		return min(r.agent.MaxTurns, r.Limits.Turns)
	}
	return r.Limits.Turns
}
