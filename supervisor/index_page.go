package supervisor

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/cordon/cordon/sandbox"
	"github.com/cordon/cordon/supervisor/internal/index"
	"github.com/cordon/cordon/supervisor/internal/web"
)

// listPage fetches under web_fetch's rules, so that the index is no way around them.
func (in *ingestion) listPage(ctx context.Context, address string) (index.Listing, error) {
	if in.Web.Off {
		return index.Listing{}, usagef("%s: the web is turned off (--web)", address)
	}
	u, err := web.ParseURL(address)
	if err != nil {
		return index.Listing{}, usagef("%s: %w", address, err)
	}
	if in.holdsSecret(address) { // As written, since a host's letter case is gone by now.
		return index.Listing{}, usagef("%s: %s", address, holdsSecret)
	}
	page, err := in.fetch(ctx, in.call, in.decideURL(u, false), u)
	if err != nil {
		return index.Listing{}, fmt.Errorf("%s: %w", address, err)
	}
	return index.Listing{
		Root:  u.String(),
		Files: []index.File{{Name: u.String(), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(page.Text)))}},
		Read:  func(context.Context, string) ([]byte, error) { return []byte(page.Text), nil },
	}, nil
}

// endsRun tells a broken box or trace from a source that cannot be added.
func endsRun(err error) bool {
	_, broken := errors.AsType[brokenError](err)
	return broken || errors.Is(err, sandbox.ErrUnavailable)
}
