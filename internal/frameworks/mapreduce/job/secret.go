package job

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
)

// Secret is known to a job's submitter and masters. It travels in the master's
// launch, and is in no staged file.
type Secret string

// NewSecret returns a secret for a new job.
func NewSecret() Secret { return Secret(rand.Text()) }

func (s Secret) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// Shuffle returns the secret with which reducers fetch. It is the same under
// every master, as the nodes expect.
func (s Secret) Shuffle() []byte { return s.derive("shuffle") }

// Password returns that with which an attempt proves itself to its master.
func (s Secret) Password(attemptID string) string {
	return hex.EncodeToString(s.derive("attempt " + attemptID))
}

func (s Secret) cipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(s.derive("staging"))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

const sealPrefix = "bobbin mapreduce "

// seal returns the content of a staged file: a line that names the format, and
// the message encrypted. A configuration may hold credentials, and not every
// file system can keep a file from other users.
func (s Secret) seal(m proto.Message) ([]byte, error) {
	aead, err := s.cipher()
	if err != nil {
		return nil, err
	}
	plain, err := proto.Marshal(m)
	return aead.Seal(fmt.Appendf(nil, "%s%d\n", sealPrefix, FormatVersion), nil, plain, nil), err
}

var errDamaged = errors.New("it is damaged, or belongs to another job")

// unseal is the inverse of seal.
func (s Secret) unseal(data []byte, into proto.Message) error {
	header, sealed, whole := strings.Cut(string(data), "\n")
	version, ours := strings.CutPrefix(header, sealPrefix)
	switch {
	case !whole || !ours:
		return errDamaged
	case version != fmt.Sprint(FormatVersion):
		return fmt.Errorf("it is in format %.9q, but this bobbin reads format %d: use the same version on the client and the nodes", version, FormatVersion)
	}
	aead, err := s.cipher()
	if err != nil {
		return err
	}
	plain, err := aead.Open(nil, nil, []byte(sealed), nil)
	if err != nil {
		return errDamaged
	}
	return proto.Unmarshal(plain, into)
}
