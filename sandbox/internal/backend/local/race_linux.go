//go:build race

package local

// Nobody reads a worker's standard error while it lives, so a race must end it. The detector
// would also hold up each exit for a second.
func init() { workerEnv = append(workerEnv, "GORACE=halt_on_error=1 atexit_sleep_ms=0") }
