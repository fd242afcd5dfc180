package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/supervisor/internal/web"
)

const (
	maxPageBytes = 24 << 10
	// pageNotes is room for what Cordon says around a page.
	pageNotes  = 512
	maxFetched = 8
)

// fetchedPage is kept so that its later pages come from the same text as its first, with no request.
type fetchedPage struct {
	asked string
	web.Page
}

func (r *run) prepareFetch(c *call) (webAction, error) {
	u, err := web.ParseURL(c.args.URL)
	if err != nil {
		return nil, err
	}
	if r.holdsSecret(c.args.URL) { // As written, since a host's letter case is gone by now.
		return nil, errors.New(holdsSecret)
	}
	number := max(1, int(c.args.Page))
	for _, kept := range slices.Backward(r.fetched) {
		if number > 1 && (kept.asked == u.String() || kept.URL == u.String()) {
			return func(context.Context) (string, error) { return r.pageOf(kept.Page, number) }, nil
		}
	}
	c.decision = r.decideURL(u, false)
	return func(ctx context.Context) (string, error) {
		page, err := r.fetch(ctx, c, c.decision, u)
		if err != nil {
			return "", err
		}
		r.fetched = append(r.fetched[max(0, len(r.fetched)-maxFetched+1):], fetchedPage{u.String(), page})
		return r.pageOf(page, number)
	}, nil
}

func (s *session) isSupplied(u *url.URL) bool {
	_, found := s.supplied.Load(u.String())
	return found
}

// decideURL applies the URL rule. A URL is vouched for if no model can have had a hand in it.
func (r *run) decideURL(u *url.URL, vouched bool) policy.Decision {
	switch {
	case !r.rights.Tools.Has(policy.WebFetch):
		return policy.Decision{Reason: "this run has no web_fetch"}
	// A token's format is not enough here, since servers redirect to signed URLs.
	case slices.ContainsFunc(unescapedForms(u.String()), r.secrets.HoldsKnown):
		return policy.Decision{Reason: holdsSecret}
	}
	return policy.DecideFetch(r.webRights(), web.Authority(u), vouched || r.isSupplied(u))
}

// fetch gets a page, masked, under the decision of decideURL. A brokenError must end the run.
func (r *run) fetch(ctx context.Context, c *call, d policy.Decision, u *url.URL) (web.Page, error) {
	if err := r.permitURL(ctx, c, d, u); err != nil {
		return web.Page{}, err
	}
	// An allowed host may redirect wherever its URL says, so a model's URL does not vouch for the next.
	vouched := d.Verdict == policy.Ask || r.isSupplied(u)
	page, err := web.Fetcher{
		Timeout:  web.Timeout,
		Redirect: func(to *url.URL) error { return r.permitURL(ctx, c, r.decideURL(to, vouched), to) },
		Choose:   func(u *url.URL, addrs []netip.Addr) ([]netip.Addr, error) { return r.chooseAddresses(c, u, addrs) },
		Dialling: func(u *url.URL, addr netip.Addr) error {
			event := connection(c, u)
			event.Address, event.Allowed = addr.String(), true
			return broken(r.record(event))
		},
	}.Fetch(ctx, u)
	return outbound(r, page), err
}

func (r *run) chooseAddresses(c *call, u *url.URL, addrs []netip.Addr) (chosen []netip.Addr, err error) {
	rules, refused, reason := r.webRights().Rules, connection(c, u), "the host has no address"
	for _, addr := range addrs {
		if d := policy.DecideAddress(rules, u.Hostname(), netip.AddrPortFrom(addr, uint16(web.Port(u)))); d.Verdict == policy.Allow {
			chosen = append(chosen, addr)
		} else if refused.Address == "" {
			refused.Address, reason = addr.String(), d.Reason
		}
	}
	if len(chosen) == 0 {
		return nil, r.refuseURL(refused, reason)
	}
	return chosen, nil
}

func (r *run) pageOf(page web.Page, number int) (string, error) {
	source := fmt.Sprintf("%.*s", r.Limits.ResultBytes/8, page.URL)
	pieces := web.Split(page.Text, min(maxPageBytes, r.Limits.ResultBytes*7/8-pageNotes))
	if number > len(pieces) {
		return "", fmt.Errorf("there is no page %d; the last is %d", number, len(pieces))
	}
	text := fmt.Sprintf("Page %d of %d.\n%s", number, len(pieces), web.Untrusted("Source: "+source+"\n\n"+pieces[number-1]))
	if number < len(pieces) {
		text += fmt.Sprintf("\nFor more, give the same URL and page: %d.", number+1)
	}
	return text, nil
}
