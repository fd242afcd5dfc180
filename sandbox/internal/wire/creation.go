package wire

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// CreationsFD is the worker's descriptor for the list of creations, if Setup.Creations is set.
const CreationsFD = 3

// creationVersion starts each line, since a later program reads the list that a killed run left.
const creationVersion = "1"

// Creation mirrors sandbox.Creation.
type Creation struct {
	Call, Path string
	Time       time.Time
}

// AppendLine adds the version, the nanoseconds since 1970, and the call and path in Go's quotes, with tabs between.
func (c Creation) AppendLine(to []byte) []byte {
	to = strconv.AppendInt(append(to, creationVersion+"\t"...), c.Time.UnixNano(), 10)
	to = strconv.AppendQuote(append(to, '\t'), c.Call)
	return append(strconv.AppendQuote(append(to, '\t'), c.Path), '\n')
}

// ParseCreation reads one line, without its end.
func ParseCreation(line string) (Creation, error) {
	fields := strings.Split(line, "\t")
	if fields[0] != creationVersion || len(fields) != 4 {
		return Creation{}, fmt.Errorf("%.80q is not a creation of format %s; it is damaged, or needs a newer Cordon", line, creationVersion)
	}
	nanoseconds, errTime := strconv.ParseInt(fields[1], 10, 64)
	call, errCall := strconv.Unquote(fields[2])
	path, errPath := strconv.Unquote(fields[3])
	if err := errors.Join(errTime, errCall, errPath); err != nil {
		return Creation{}, fmt.Errorf("the creation %.80q is damaged: %w", line, err)
	}
	return Creation{Call: call, Path: path, Time: time.Unix(0, nanoseconds)}, nil
}
