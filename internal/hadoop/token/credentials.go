package token

import (
	"bytes"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/writable"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	fileMagic      = "HDTS"
	formatWritable = 0
	formatProtobuf = 1

	maxCredentialsBytes = 4 << 20
	maxEntries          = 10_000 // tokens, and again secrets
)

// Credentials is a token file: tokens and secrets, each under an alias. The
// zero value is empty.
type Credentials struct {
	tokens, secrets []*yarnpb.CredentialsKV
}

// ParseCredentials reads a token file in either of Hadoop's formats. No bytes
// at all are an empty file, and padding after the end is ignored.
func ParseCredentials(blob []byte) (*Credentials, error) {
	if len(blob) > maxCredentialsBytes {
		return nil, badFile("%d bytes are over the limit of %d", len(blob), maxCredentialsBytes)
	}
	if len(bytes.TrimLeft(blob, "\x00")) == 0 {
		return new(Credentials), nil
	}
	rest, ok := bytes.CutPrefix(blob, []byte(fileMagic))
	if !ok || len(rest) == 0 {
		return nil, badFile("it does not start with %q and a format", fileMagic)
	}
	c := new(Credentials)
	switch format, body := rest[0], rest[1:]; format {
	case formatWritable:
		ok = c.readWritable(body)
	case formatProtobuf:
		ok = c.readProtobuf(body)
	default:
		return nil, badFile("its format is %d, and only 0 and 1 are known", format)
	}
	if !ok {
		return nil, badFile("it is cut short, damaged, or has over %d entries", maxEntries)
	}
	return c, nil
}

func badFile(format string, args ...any) error {
	return protocol.Refuse(protocol.ErrInvalid, "cannot read the token file: %s", fmt.Sprintf(format, args...))
}

func (c *Credentials) readWritable(body []byte) bool {
	in := scanner{rest: body}
	for range in.number(maxEntries) {
		c.tokens = append(c.tokens, &yarnpb.CredentialsKV{Alias: in.text(), Token: in.token()})
	}
	for range in.number(maxEntries) {
		c.secrets = append(c.secrets, &yarnpb.CredentialsKV{Alias: in.text(), Secret: in.bytes()})
	}
	return !in.failed
}

func (c *Credentials) readProtobuf(body []byte) bool {
	var m yarnpb.Credentials
	message, n := protowire.ConsumeBytes(body)
	if n < 0 || proto.Unmarshal(message, &m) != nil {
		return false
	}
	c.tokens, c.secrets = m.Tokens, m.Secrets
	return max(len(c.tokens), len(c.secrets)) <= maxEntries
}

// Find returns the token of a kind that was added last, or nil.
func (c *Credentials) Find(kind string) *yarnpb.Token {
	for _, entry := range slices.Backward(c.tokens) {
		if entry.Token.GetKind() == kind {
			return entry.Token
		}
	}
	return nil
}

// Set adds a token, in place of any under the same alias.
func (c *Credentials) Set(alias string, t *yarnpb.Token) {
	c.tokens = slices.DeleteFunc(c.tokens, func(entry *yarnpb.CredentialsKV) bool { return entry.GetAlias() == alias })
	c.tokens = append(c.tokens, &yarnpb.CredentialsKV{Alias: &alias, Token: t})
}

// Remove drops every token of a kind.
func (c *Credentials) Remove(kind string) {
	c.tokens = slices.DeleteFunc(c.tokens, func(entry *yarnpb.CredentialsKV) bool { return entry.Token.GetKind() == kind })
}

// Bytes returns the file in format 0, which every version of Hadoop reads.
func (c *Credentials) Bytes() []byte {
	b := writable.AppendVInt(append([]byte(fileMagic), formatWritable), int64(len(c.tokens)))
	for _, entry := range c.tokens {
		t := entry.Token
		b = appendSized(b, []byte(entry.GetAlias()), t.GetIdentifier(), t.GetPassword(), []byte(t.GetKind()), []byte(t.GetService()))
	}
	b = writable.AppendVInt(b, int64(len(c.secrets)))
	for _, entry := range c.secrets {
		b = appendSized(b, []byte(entry.GetAlias()), entry.Secret)
	}
	return b
}

func appendSized(b []byte, fields ...[]byte) []byte {
	for _, field := range fields {
		b = append(writable.AppendVInt(b, int64(len(field))), field...)
	}
	return b
}

// scanner reads format 0. Once it has failed, it yields empty values.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) number(limit int) int {
	v, n := writable.VInt(s.rest)
	if s.failed = s.failed || n == 0 || v < 0 || v > int64(min(limit, len(s.rest)-n)); s.failed {
		return 0
	}
	s.rest = s.rest[n:]
	return int(v)
}

func (s *scanner) bytes() []byte {
	size := s.number(maxCredentialsBytes)
	field := slices.Clone(s.rest[:size])
	s.rest = s.rest[size:]
	return field
}

func (s *scanner) token() *yarnpb.Token {
	return &yarnpb.Token{Identifier: s.bytes(), Password: s.bytes(), Kind: s.text(), Service: s.text()}
}

func (s *scanner) text() *string { return new(string(s.bytes())) }
