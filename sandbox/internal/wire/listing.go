package wire

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ListFD is the worker's descriptor for the list of unannounced changes, if Setup.List is set.
const ListFD = 3

// Listing says that a command was about to make something at a path where there was nothing,
// or to remove a file by moving it into the folder of kept files.
type Listing struct {
	// Call is the ID of the command. Path is relative to the workspace.
	Call, Path string
	// Kept is the name that the removed file was to get. If no file has it, the move did not happen.
	Kept string
	Time time.Time
}

// listingFields maps the version that starts a line to its number of fields. A later
// program reads the list that a killed run left.
var listingFields = map[string]int{"1": 4, "2": 5}

// AppendLine adds the version, the nanoseconds since 1970, the call and path in Go's quotes, and Kept, with tabs between.
func (l Listing) AppendLine(to []byte) []byte {
	to = strconv.AppendInt(append(to, "2\t"...), l.Time.UnixNano(), 10)
	to = strconv.AppendQuote(append(to, '\t'), l.Call)
	to = strconv.AppendQuote(append(to, '\t'), l.Path)
	return append(append(append(to, '\t'), l.Kept...), '\n')
}

// ParseListing reads one line, without its end.
func ParseListing(line string) (Listing, error) {
	fields := strings.Split(line, "\t")
	if len(fields) != listingFields[fields[0]] {
		return Listing{}, fmt.Errorf("%.80q is not a listed change; it is damaged, or needs a newer Cordon", line)
	}
	nanoseconds, errTime := strconv.ParseInt(fields[1], 10, 64)
	call, errCall := strconv.Unquote(fields[2])
	path, errPath := strconv.Unquote(fields[3])
	if err := errors.Join(errTime, errCall, errPath); err != nil {
		return Listing{}, fmt.Errorf("the listed change %.80q is damaged: %w", line, err)
	}
	return Listing{Call: call, Path: path, Kept: strings.Join(fields[4:], ""), Time: time.Unix(0, nanoseconds)}, nil
}
