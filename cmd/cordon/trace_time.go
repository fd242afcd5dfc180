package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

const timeForms = "a date such as 2026-03-01, a time such as 2026-03-01T14:00:00Z, or an age such as 90m, 12h, 30d or 2w"

// timeFlag returns the zero time for a flag that is not set. A time with no zone is local.
func timeFlag(c *cli.Context, name string) (time.Time, error) {
	if !c.IsSet(name) {
		return time.Time{}, nil
	}
	text := strings.ToUpper(strings.TrimSpace(c.String(name)))
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			return at, nil
		}
	}
	for unit, days := range map[string]int{"D": 1, "W": 7} {
		if n, err := strconv.ParseUint(strings.TrimSuffix(text, unit), 10, 16); err == nil && strings.HasSuffix(text, unit) {
			return time.Now().AddDate(0, 0, -int(n)*days), nil
		}
	}
	if age, err := time.ParseDuration(strings.ToLower(text)); err == nil && age >= 0 {
		return time.Now().Add(-age), nil
	}
	return time.Time{}, fmt.Errorf("--%s: %q is not %s", name, c.String(name), timeForms)
}
