import type { JsonObject } from '@millrace/records';
import type { ReactElement } from 'react';
import { FormContext, type FormState, type OnChange } from './form-context.ts';
import { JsonWidget } from './json-widget.tsx';
import type { Schema } from './schema.ts';
import { ProblemBanners } from './setting-field.tsx';
import { SettingsForm, type SettingsFormProps } from './settings-form.tsx';

interface ConfigEditorProps extends FormState, Pick<SettingsFormProps, 'addition'> {
  /** Without one, the settings are shown as JSON. */
  schema: JsonObject | undefined;
  value: JsonObject;
  onChange: OnChange<JsonObject>;
}

/** A processor's or a service's settings, as a form or as JSON. */
export function ConfigEditor({ schema, value, onChange, addition, ...state }: ConfigEditorProps): ReactElement {
  return (
    <FormContext value={state}>
      {schema ? (
        <SettingsForm schema={schema as Schema} value={value} onChange={onChange} addition={addition} />
      ) : (
        <div className="field whole-json">
          <JsonWidget
            schema={{}}
            value={value}
            path={[]}
            control={{ 'aria-label': 'Settings as JSON' }}
            onChange={(changed, typing) => onChange(changed as JsonObject | undefined, typing)}
          />
        </div>
      )}
      <ProblemBanners problems={state.problems.filter(({ path }) => !schema || path.length === 0)} />
    </FormContext>
  );
}
