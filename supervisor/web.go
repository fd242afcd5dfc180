package supervisor

import (
	"context"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/web"
	"github.com/cordon/cordon/traces"
)

// Web configures web_search and web_fetch. The services' keys come from the environment.
type Web struct {
	// Off takes both tools from every run.
	Off bool
	// Service is brave, tavily, searxng or duckduckgo. Empty means the one that is set up, or else the last.
	Service string
	// URL replaces the service's base URL.
	URL string
}

const holdsSecret = "it holds the value of a secret, which must not leave this machine"

// brokenError is a failure of the supervisor itself, met on the way to the web. Unlike the others, it ends the run.
type brokenError struct{ error }

func broken(err error) error {
	if err == nil {
		return nil
	}
	return brokenError{err}
}

// web announces its call by itself, since the decision depends on the secrets that exist by now.
func (r *run) web(ctx context.Context, c *call) error {
	if err := r.learnSecrets(); err != nil {
		return err
	}
	prepare := r.prepareFetch
	if c.Name == policy.WebSearch {
		prepare = r.prepareSearch
	}
	act, err := prepare(c)
	if err != nil {
		c.deny(err.Error())
	}
	if err := r.announce(c); err != nil {
		return err
	}
	if c.decision.Verdict == policy.Deny {
		return r.refuse(c)
	}
	text, err := act(ctx)
	if fault, is := errors.AsType[brokenError](err); is {
		return fault.error
	}
	if err != nil {
		return r.fail(c, "No result: "+err.Error())
	}
	return r.conclude(c, traces.ToolResult{Output: text})
}

// webAction is what is left of a call once it has been decided on. It returns the text for the model.
type webAction func(context.Context) (string, error)

func (r *run) prepareSearch(c *call) (webAction, error) {
	query, err := web.Query(c.args.Query)
	if r.holdsSecret(c.args.Query) || r.holdsSecret(query) {
		return nil, errors.New(holdsSecret)
	}
	if err != nil {
		return nil, err
	}
	searcher, err := web.NewSearcher(r.Web.Service, r.Web.URL, os.Getenv)
	if err != nil {
		return nil, err
	}
	c.decision = policy.DecideFetch(r.webRights(), web.Authority(searcher.Endpoint), true)
	return func(ctx context.Context) (string, error) {
		if err := r.permitURL(ctx, c, c.decision, searcher.Endpoint); err != nil {
			return "", err
		}
		event := connection(c, searcher.Endpoint)
		event.Query, event.Allowed = query, true
		results, err := searcher.Search(ctx, query, func() error { return broken(r.record(event)) })
		for _, result := range results {
			r.supplied.Store(result.URL, nil)
		}
		return web.List(results), err
	}, nil
}

// holdsSecret judges a model's own text.
func (r *run) holdsSecret(text string) bool {
	return slices.ContainsFunc(unescapedForms(text), func(form string) bool { return r.secrets.Text(form) != form })
}

func unescapedForms(text string) []string {
	return []string{text, web.Unescape(text), web.Unescape(strings.ReplaceAll(text, "+", " "))}
}

// supplyFrom lets every run of the session fetch the URLs in the user's own messages.
func (s *session) supplyFrom(messages []string) {
	for _, u := range web.URLsIn(strings.Join(messages, "\n")) {
		s.supplied.Store(u, nil)
	}
}

// webRights adds the allowed hosts, as rules, and what the user has granted the run so far.
func (r *run) webRights() policy.Rights {
	rights := r.rights
	rights.Rules, rights.Granted = slices.Clone(rights.Rules), r.granted.list()
	for _, host := range r.Grants.Hosts {
		if host, err := idna.ToASCII(strings.ToLower(strings.TrimSpace(host))); err == nil {
			rights.Rules = append(rights.Rules, policy.Rule{Verdict: policy.Allow, Kind: policy.HostRule, Pattern: host})
		}
	}
	return rights
}

// permitURL returns nil only if the request may be made, asking the user if the decision calls for it.
func (r *run) permitURL(ctx context.Context, c *call, d policy.Decision, u *url.URL) error {
	switch d.Verdict {
	case policy.Allow:
		return nil
	case policy.Ask:
		denial, err := r.approve(ctx, c.ID, d, ApprovalRequest{Tool: c.Name, Host: web.Authority(u), URL: u.String()})
		if err != nil || denial == "" {
			return broken(err)
		}
		return errors.New(denial)
	}
	return r.refuseURL(connection(c, u), d.Reason)
}

func (r *run) refuseURL(event traces.Connection, reason string) error {
	event.Reason = reason
	if err := r.record(event); err != nil {
		return broken(err)
	}
	return errors.New("refused: " + reason)
}

func connection(c *call, u *url.URL) traces.Connection {
	return traces.Connection{Call: c.ID, Tool: c.Name, URL: u.String(), Host: u.Hostname(), Port: web.Port(u)}
}
