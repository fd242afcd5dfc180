package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"testing"
)

func TestAskComesBeforeTheLookupAndAgainForAPrivateAddress(t *testing.T) {
	for yeses, want := range []string{
		"[a.test:PORT of  after 0] 0",
		"[a.test:PORT of  after 0 127.0.0.1:PORT of a.test after 1] 0",
		"[a.test:PORT of  after 0 127.0.0.1:PORT of a.test after 1] 1",
	} {
		r := newRig(t)
		var asked []string
		r.Ask = func(_ context.Context, q Question) error {
			if asked = append(asked, fmt.Sprint(q.Authority, " of ", q.AddressOf, " after ", r.lookups.Load())); len(asked) > yeses {
				return errors.New("denied")
			}
			return nil
		}
		reply, _ := io.ReadAll(r.send("GET http://A.test:PORT/ HTTP/1.1\nAUTH\n\n"))
		got := strings.ReplaceAll(fmt.Sprint(asked, r.hits.Load()), r.port, "PORT")
		if got != want || len(r.attempts) != 1 || r.attempts[0].Allowed != (yeses == 2) {
			t.Errorf("after %d yeses: %s, reported %+v: %s", yeses, got, r.attempts, reply)
		}
	}
}

// The proxy's decisions are called on their own, so that nothing is dialled whatever they say.
func TestWhatIsRefusedUnasked(t *testing.T) {
	p := New(mustParse(t, "@PyPI"), nil, nil)
	defer p.Close()
	if err := p.permit(t.Context(), target{host: "files.pythonhosted.org", port: 443}); err != nil {
		t.Errorf("a host of the preset: %v", err)
	}
	if err := p.permit(t.Context(), target{host: "registry.npmjs.org", port: 443}); !strings.HasSuffix(fmt.Sprint(err), "--allow-host @npm") {
		t.Errorf("with nobody to ask: %v", err)
	}
	p.Ask = func(context.Context, Question) error { return nil }
	linkLocal := netip.MustParseAddrPort("[fe80::1]:80")
	if p.permit(t.Context(), target{host: "fe80::1", addr: linkLocal.Addr(), port: 80}) == nil ||
		p.permitAddress(t.Context(), target{host: "a.test", port: 80}, linkLocal) == nil {
		t.Error("a link-local address was offered")
	}
	if _, err := Parse([]string{"@pip"}); !strings.Contains(fmt.Sprint(err), "@pypi") {
		t.Errorf("an unknown preset: %v", err)
	}
}
