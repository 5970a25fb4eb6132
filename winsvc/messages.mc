MessageId=1
Language=English
%1
.
