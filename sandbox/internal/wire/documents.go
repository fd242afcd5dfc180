package wire

// These file operations serve the document index. No model can call them.
const (
	ListDocuments = "list_documents" // its Text is Documents, in JSON
	ReadDocument  = "read_document"  // its Text is the file's bytes, in base64
)

// MaxDocument is the size of the largest file that either operation reads.
const MaxDocument = 16 << 20

// Documents is what lies at a path.
type Documents struct {
	Root             string
	Missing          bool
	Files            []Document
	Ignored, Secrets int
}

// Document is one file: its hash, or why it has none.
type Document struct {
	Path, SHA256, Problem string
}
