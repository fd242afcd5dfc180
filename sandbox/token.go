package sandbox

import "bytes"

// tokenFilter keeps the proxy's token out of one stream of output, and so out of traces.
type tokenFilter struct {
	// held is the end of the stream so far, if that could be the start of a token.
	held []byte
}

// pass returns what can be shown, now that data has arrived.
func (f *tokenFilter) pass(secrets []string, data []byte) []byte {
	data = hideTokens(secrets, append(f.held, data...))
	keep := 0
	for _, secret := range secrets {
		for n := len(secret) - 1; n > keep; n-- {
			if bytes.HasSuffix(data, []byte(secret[:n])) {
				keep = n
			}
		}
	}
	f.held = bytes.Clone(data[len(data)-keep:])
	return data[:len(data)-keep]
}

// hideTokens keeps the length, so that framed output stays whole.
func hideTokens(secrets []string, data []byte) []byte {
	for _, secret := range secrets {
		data = bytes.ReplaceAll(data, []byte(secret), bytes.Repeat([]byte("*"), len(secret)))
	}
	return data
}
