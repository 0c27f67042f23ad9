// The target description language. docs/language.md says what each construct means.
//
// A declaration ends with its line. Before parsing, the generator drops the line breaks that cannot end one (inside
// parentheses, after an operator, or before `if`, `=>` and the like), and turns a `(` that touches a name into ARGUMENTS.
grammar Description;

tokens { ARGUMENTS }

description : (declaration? NEWLINE)* EOF ;

declaration : include | family | helper | rewrite | matcher | operand | instruction | setting ;

include : 'include' STRING ;

family : 'for' (name | '(' name (',' name)* ')') 'in' expression (',' expression)*
         '{' declaration? (NEWLINE declaration?)* '}' ;

helper : isDefault='default'? 'def' name parameters? '=' statements ;

rewrite : isVector='vector'?
          ruleSet=('combine' | 'legalize' | 'select' | 'expand' | 'peephole' | 'invert' | 'relax' | 'classify' | 'coalesce')
          rewriteRule ;

matcher : 'matcher' name '{' rewriteRule? (NEWLINE rewriteRule?)* '}' ;

rewriteRule : pattern (';' pattern)* guard? '=>' statements ;

pattern : argument ('when' expression)? ;

operand : 'operand' name ':' name '{' form? (NEWLINE form?)* '}' ;

form : parameters item* guard? ;

instruction : kind=('instr' | 'pseudo') name parameters item* guard? ('{' property? (NEWLINE property?)* '}')? ;

property : 'does' statements | setting ;

// Registers, features, conventions and the rest of the facts: a keyword, then words and lists.
setting : NAME item* guard? ('{' setting? (NEWLINE setting?)* '}')? ;

item : comma=','? (expression | word='in') ;

guard : 'if' expression ;

parameters : ('(' | ARGUMENTS) (parameter (',' parameter)*)? ')' ;

parameter : name (':' name+)? ;

statements : statement (';' statement)* ;

statement
    : 'let' (name | '(' name ',' name ')') '=' expression  # Let
    | name '=' expression                                  # Assignment
    | name ':' statement?                                  # Labelled
    | expression ('when' expression)?                      # Evaluation
    ;

argument
    : name ':' name        # Annotated
    | name '@' expression  # Bound
    | expression           # Plain
    ;

expression
    : name ('.' name)? ARGUMENTS (argument (',' argument)*)? ')'      # Call
    | expression '[' expression (':' expression)? ']'                 # Slice
    | op=('-' | '~' | '!') expression                                 # Unary
    | expression op=('*' | '/' | '%') expression                      # Binary
    | expression op=('+' | '-') expression                            # Binary
    | expression op=('<<' | '>>' | '>>>') expression                  # Binary
    | expression op='&' expression                                    # Binary
    | expression op='^' expression                                    # Binary
    | expression op='|' expression                                    # Binary
    | expression op=('==' | '!=' | '<' | '<=' | '>' | '>=') expression  # Binary
    | expression op='&&' expression                                   # Binary
    | expression op='||' expression                                   # Binary
    | expression op='..' expression                                   # Binary
    | <assoc=right> expression '?' expression ':' expression          # Conditional
    | '(' (expression (',' expression)*)? ')'                         # Tuple
    | name                                                            # Identifier
    | NUMBER                                                          # Number
    | STRING                                                          # String
    ;

// `select` and `vector` are operations too. Only descriptions with lanes give up the other two names.
name : NAME | 'select' | 'vector' | 'classify' | 'coalesce' ;

NAME : ([a-zA-Z_] | HOLE) ([a-zA-Z_0-9] | HOLE)* ;
fragment HOLE : '${' [a-zA-Z_] [a-zA-Z_0-9]* '}' ;
NUMBER : [0-9]+ | '0x' [0-9a-fA-F]+ | '0b' [01]+ ;
STRING : '"' (~["\\\r\n] | '\\' ~[\r\n])* '"' ;
NEWLINE : '\n' ;
COMMENT : '//' ~'\n'* -> skip ;
SPACE : [ \t\r\uFEFF]+ -> skip ;
