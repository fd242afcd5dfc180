package wire

// These file operations serve the document index. No model can call them.
const (
	ListDocuments = "list_documents" // its Text is Documents, in JSON
	ReadDocument  = "read_document"  // its Text is the file's bytes, in base64
)

// MaxDocument is the size of the largest file that either operation reads.
const MaxDocument = 16 << 20

// Documents lists the regular files at a path, without ignored, secret and denied ones.
// Its paths are real ones, and relative if they lie in the workspace.
type Documents struct {
	// Root is where the path led, and Missing says that nothing is there.
	Root    string
	Missing bool
	Files   []Document
	// Ignored and Secrets count the paths that were left out.
	Ignored, Secrets int
}

// Document is one file, with the hash of its contents or the Problem that kept it from being read.
type Document struct {
	Path, SHA256, Problem string
}
