package supervisor

import "context"

func (r *run) mcp(_ context.Context, c *call) error { return r.fail(c, "This tool is not available.") }
