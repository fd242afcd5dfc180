package gemini

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"net/http"
)

// maxLine is far beyond any chunk; it stops a server that never ends one.
const maxLine = 32 << 20

// A tidier hands the SDK only the events that it can read. The SDK ends a stream at
// a keep-alive comment or an event's name, and is lost when line endings are mixed.
type tidier struct{ next http.RoundTripper }

func (t tidier) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(res.Body)
	lines.Buffer(nil, maxLine)
	res.Body = &tidyBody{Closer: res.Body, lines: lines}
	return res, nil
}

type tidyBody struct {
	io.Closer
	lines *bufio.Scanner
	ready bytes.Buffer
}

func (b *tidyBody) Read(p []byte) (int, error) {
	for b.ready.Len() == 0 {
		if !b.lines.Scan() {
			return 0, cmp.Or(b.lines.Err(), io.EOF)
		}
		line := b.lines.Bytes()
		switch field, _, _ := bytes.Cut(line, []byte(":")); string(field) {
		case "", "event", "id", "retry":
		case "data":
			b.ready.Write(line)
			b.ready.WriteString("\n\n")
		default: // A failure during the reply is bare JSON, over several lines.
			b.ready.Write(line)
		}
	}
	return b.ready.Read(p)
}
