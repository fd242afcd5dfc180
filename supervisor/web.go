package supervisor

import "context"

func (r *run) web(_ context.Context, c *call) error { return r.fail(c, "This tool is not available.") }
