# Lists what Windows PowerShell 5.1 would not understand. Commands and their parameters must be known to exist there.
using namespace System.Management.Automation.Language
param([string]$Text, [string[]]$Defined)

$known = @{
    'Export-ModuleMember' = 'Function'
    'ForEach-Object' = @()
    'Get-CimInstance' = 'ClassName', 'OperationTimeoutSec'
    'Get-EventLog' = 'LogName', 'Source', 'Newest'
    'Get-ItemProperty' = 'LiteralPath'
    'Get-NetIPAddress' = @()
    'Get-Process' = 'Name'
    'Get-Service' = 'Name'
    'Select-Object' = 'First', 'Last', 'Skip', 'Unique'
    'Set-StrictMode' = 'Version'
    'Sort-Object' = 'Descending', 'Unique'
    'Start-Sleep' = 'Milliseconds'
    'Stop-Process' = 'Id', 'Force'
    'Where-Object' = @()
}
$newTokens = 'AndAnd', 'OrOr', 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket', 'Clean'
$newVariables = 'IsWindows', 'IsLinux', 'IsMacOS', 'IsCoreCLR', 'PSStyle'
$newMethods = 'GetRelativePath', 'IsPathFullyQualified', 'ReplaceLineEndings', 'SetUnixFileMode', 'ToHexString', 'TryAdd'
$mostArguments = @{ Move = 2; GetFullPath = 1; Contains = 1; Kill = 0 }

$tokens = $problems = $null
$tree = [Parser]::ParseInput($Text, [ref]$tokens, [ref]$problems)
$problems | ForEach-Object { $_.Message }
# Without a byte order mark, 5.1 reads a script in the ANSI code page.
if ($Text -cmatch '[^\x00-\x7f]') { 'not ASCII' }
$tokens | Where-Object { "$($_.Kind)" -in $newTokens -or ($_.Kind -eq 'StringExpandable' -and $_.Text -cmatch '`(e|u\{)') } |
    ForEach-Object { $_.Text }
foreach ($node in $tree.FindAll({ $true }, $true)) {
    if ($node -is [CommandAst] -and ($name = $node.GetCommandName()) -and $name -notin $Defined) {
        if (-not $known.ContainsKey($name)) { $name; continue }
        $node.CommandElements | Where-Object { $_ -is [CommandParameterAst] } |
            Where-Object { $_.ParameterName -notin @($known[$name]) + 'ErrorAction' } | ForEach-Object { "$name $_" }
    }
    elseif ($node -is [PipelineAst] -and $node.Background) { '&' }
    elseif ($node -is [VariableExpressionAst] -and $node.VariablePath.UserPath -in $newVariables) { "$node" }
    elseif ($node -is [InvokeMemberExpressionAst]) {
        $method = "$($node.Member)"
        if ($method -in $newMethods -or ($mostArguments.ContainsKey($method) -and $node.Arguments.Count -gt $mostArguments[$method])) { $method }
    }
}
