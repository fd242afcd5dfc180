package sandbox

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"

	"github.com/cordon/cordon/sandbox/internal/wire"
)

// maxListing keeps an answer well within one message of the protocol.
const maxListing = 96 << 20

// Documents lists the regular files at a path, without ignored, secret and denied ones.
type Documents wire.Documents

// Documents lists a file, or the files below a folder, from inside the box. It follows no link below the path.
func (b *Box) Documents(ctx context.Context, path string) (found Documents, err error) {
	text, err := b.documentOp(ctx, wire.ListDocuments, path)
	if err == nil {
		err = json.Unmarshal([]byte(text), &found)
	}
	return found, err
}

// ReadDocument returns the bytes of a file that Documents listed.
func (b *Box) ReadDocument(ctx context.Context, path string) ([]byte, error) {
	text, err := b.documentOp(ctx, wire.ReadDocument, path)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(text)
}

// documentOp tells a broken box, with ErrUnavailable, from a path that cannot be read.
func (b *Box) documentOp(ctx context.Context, tool, path string) (string, error) {
	result, err := b.File(ctx, FileOp{Tool: tool, Path: path, MaxBytes: maxListing})
	switch {
	case err != nil && ctx.Err() == nil && !errors.Is(err, ErrUnavailable):
		return "", errors.Join(ErrUnavailable, err)
	case err == nil && result.Failed:
		return "", errors.New(result.Text)
	}
	return result.Text, err
}
