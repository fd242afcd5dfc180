package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cordon/cordon/policy"
)

// withAllowedHosts adds the hosts of allow rules. An ask rule opens none, since a project can write one.
func withAllowedHosts(hosts []string, rules []policy.Rule) []string {
	hosts = slices.Clone(hosts)
	for _, rule := range rules {
		if rule.Kind == policy.HostRule && rule.Verdict == policy.Allow {
			hosts = append(hosts, rule.Pattern)
		}
	}
	return hosts
}

// hostGuard returns what applies the deny and ask rules to the run's connections.
func (r *run) hostGuard() func(context.Context, string) error {
	// Clients connect many times at once and retry, so questions take turns and a denial lasts.
	var asking sync.Mutex
	denied := map[string]bool{}
	return func(ctx context.Context, authority string) error {
		d := policy.DecideHost(r.rights, authority)
		switch d.Verdict {
		case policy.Allow:
			return nil
		case policy.Deny:
			return errors.New(d.Reason)
		}
		asking.Lock()
		defer asking.Unlock()
		if slices.Contains(r.granted.list(), d.Grant) {
			return nil
		}
		if denied[authority] {
			return fmt.Errorf("denied earlier in this run: %s", d.Reason)
		}
		denial, err := r.approve(ctx, "", d, ApprovalRequest{Tool: "connect", Host: authority})
		if denied[authority] = denial != ""; denial != "" {
			return errors.New(denial)
		}
		return err
	}
}
